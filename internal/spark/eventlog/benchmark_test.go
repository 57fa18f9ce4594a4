package eventlog_test

import (
	"io"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/spark/sparktest"
	"github.com/laketune/laketune/internal/testenv"
)

func BenchmarkRead(b *testing.B) {
	file, err := os.Open(testenv.Shared(b, "eventlogs/spark-rapids-tools/spark-events-qualification/nds_q72_dataproc_2_2.zstd"))
	deltatest.Must(b, err)
	defer file.Close()
	decoder, err := zstd.NewReader(file)
	deltatest.Must(b, err)
	defer decoder.Close()
	text, err := io.ReadAll(decoder)
	deltatest.Must(b, err)
	plain := sparktest.Save(b, "events", string(text))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		sparktest.Read(b, plain)
	}
}

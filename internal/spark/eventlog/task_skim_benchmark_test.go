package eventlog

import (
	"bytes"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/laketune/laketune/internal/benchtest"
	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/testenv"
)

// One operation parses every task-end event of a public TPC-DS log.
func BenchmarkVersusScanner(b *testing.B) {
	compressed, err := os.ReadFile(testenv.Shared(b, "eventlogs/spark-rapids-tools/spark-events-qualification/nds_q72_dataproc_2_2.zstd"))
	benchtest.Must(b, err)
	text, err := zstd.DecodeTo(nil, compressed)
	benchtest.Must(b, err)
	var events [][]byte
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(`{"Event":"SparkListenerTaskEnd"`)) {
			events = append(events, bytes.TrimSpace(line))
		}
	}
	scan := func(line []byte) {
		var task taskEvent
		s := jsonscan.New(line)
		task.read(&s)
		benchtest.Must(b, s.Err())
	}
	benchtest.Compare(b, func() {
		for _, line := range events {
			var task taskEvent
			if !task.skim(line) {
				scan(line)
			}
		}
	}, benchtest.Variant{Name: "scanner", Run: func() {
		for _, line := range events {
			scan(line)
		}
	}})
}

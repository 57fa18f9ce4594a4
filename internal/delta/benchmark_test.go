package delta_test

import (
	"os"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

// BenchmarkReplay is for profiling log replay on the table in $LAKETUNE_BENCH_TABLE.
func BenchmarkReplay(b *testing.B) {
	folder := os.Getenv("LAKETUNE_BENCH_TABLE")
	if folder == "" {
		b.Skip("LAKETUNE_BENCH_TABLE is not set")
	}
	table := Open(b, folder)
	for b.Loop() {
		fields := delta.WithPartitionValues | delta.WithNumRecords | delta.WithTags
		Must(b, table.Latest().Files(b.Context(), fields, func(*delta.Add) error { return nil }))
	}
}

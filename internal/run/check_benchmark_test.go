package run

import (
	"os"
	"testing"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// BenchmarkCheck is for profiling a check of the tables in $LAKETUNE_BENCH_TABLE.
func BenchmarkCheck(b *testing.B) {
	folder := os.Getenv("LAKETUNE_BENCH_TABLE")
	if folder == "" {
		b.Skip("LAKETUNE_BENCH_TABLE is not set")
	}
	for b.Loop() {
		tables := target.Options{}.Discover(b.Context(), folder)
		if errs := (Runner{}).Check(b.Context(), tables, CheckOptions{Choices: ForAll(policy.Choices{})}).Errors(); len(errs) > 0 {
			b.Fatal(errs)
		}
	}
}

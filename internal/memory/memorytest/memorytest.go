// Package memorytest checks that bad input is read within the smallest memory budget.
package memorytest

import (
	"runtime/metrics"
	"testing"

	"github.com/laketune/laketune/internal/memory"
)

// Cap sets the process's budget to the minimum until the test ends, and fails the test if it allocates more than
// maxBytes in total, garbage included. Such a test cannot run in parallel with another.
func Cap(t testing.TB, maxBytes uint64) {
	limit := memory.Limit()
	before := allocated()
	memory.SetLimit(memory.Minimum)
	t.Cleanup(func() {
		memory.SetLimit(limit)
		if used := allocated() - before; used > maxBytes {
			t.Errorf("%d MiB were allocated, and %d are allowed", used>>20, maxBytes>>20)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Package memorytest holds the reading of bad input to the smallest memory budget.
package memorytest

import (
	"runtime/metrics"
	"testing"

	"github.com/laketune/laketune/internal/memory"
)

// Cap sets the process's budget to the minimum until the test ends, and fails the test if it has allocated more than
// some bytes by then, garbage included. Such a test cannot run in parallel with another.
func Cap(t testing.TB, most uint64) {
	limit, before := memory.Limit(), allocated()
	memory.SetLimit(memory.Minimum)
	t.Cleanup(func() {
		memory.SetLimit(limit)
		if used := allocated() - before; used > most {
			t.Errorf("%d MiB were allocated, and %d are allowed", used>>20, most>>20)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

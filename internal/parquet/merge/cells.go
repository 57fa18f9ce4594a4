package merge

import (
	"math/bits"
	"slices"

	"github.com/laketune/laketune/internal/parquet/curve"
)

const cellBits = 16

// cells counts rows by the top bits of their keys, and then gives the row at which each such cell starts.
type cells []int64

func newCells() cells { return make(cells, 1<<cellBits+1) }

func (c cells) count(keys []uint32) {
	for _, key := range keys {
		c[key>>(curve.KeyBits-cellBits)+1]++
	}
}

func (c cells) accumulate() {
	for i := 1; i < len(c); i++ {
		c[i] += c[i-1]
	}
}

// Break gives the row in a range at which the largest cell of the curve starts. A file that ends there is one box,
// or a few, where a file that runs a little way into the next cell has the bounds of both.
func (s *Sorted) Break(minRow, maxRow int64) (row int64, found bool) {
	first, _ := slices.BinarySearch(s.cells, minRow)
	end, _ := slices.BinarySearch(s.cells, maxRow+1)
	if first == 0 || first >= end {
		return 0, false
	}
	coarsest := bits.Len(uint((first-1)^(end-1))) - 1
	return s.cells[(end-1)>>coarsest<<coarsest], true
}

package merge

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/laketune/laketune/internal/parquet/curve"
)

// cells is a histogram of rows by the top bits of their keys. After accumulate, it holds the first row of each cell.
type cells []int64

func newCells() cells { return make(cells, 1<<curve.CellBits+1) }

func (c cells) count(keys []uint32) {
	for _, key := range keys {
		c[key>>(curve.KeyBits-curve.CellBits)+1]++
	}
}

func (c cells) accumulate() {
	for i := 1; i < len(c); i++ {
		c[i] += c[i-1]
	}
}

// Break implements Options.Break.
func (s *Sorted) Break(file Cut) (row int64, found bool) {
	first, _ := slices.BinarySearch(s.cells, file.Min)
	end, _ := slices.BinarySearch(s.cells, file.Max+1)
	switch {
	case first == 0 || first >= end:
		return 0, false
	case s.Strips != nil:
		return nearest(s.cells[first:end], s.evenInStrip(file)), true
	}
	// End the file at the start of the largest possible cell, so that it covers one rectangle or a few. A file that
	// runs a little way into the next cell has the bounds of both.
	coarsest := bits.Len(uint((first-1)^(end-1))) - 1
	return s.cells[(end-1)>>coarsest<<coarsest], true
}

// evenInStrip returns the row at which a file ends if the rest of its strip is split into files of equal size.
func (s *Sorted) evenInStrip(file Cut) int64 {
	rows := max(file.Goal-file.Start, 1)
	middle, _ := slices.BinarySearch(s.cells, file.Start+rows/2+1)
	left := s.cells[min((middle-1)/s.Strips.Slabs+1, s.Strips.Count)*s.Strips.Slabs] - file.Start
	return file.Start + left/max((left+rows/2)/rows, 1)
}

func nearest(rows []int64, wanted int64) int64 {
	distance := func(row int64) int64 { return max(row-wanted, wanted-row) }
	return slices.MinFunc(rows, func(a, b int64) int { return cmp.Compare(distance(a), distance(b)) })
}

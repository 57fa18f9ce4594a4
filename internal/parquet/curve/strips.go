package curve

import (
	"math"
	"slices"
)

// CellBits is the number of leading key bits that identify a cell.
const CellBits = 16

// slabsPerFile lets files of about the expected size end at the edge of a slab.
const slabsPerFile = 8

// Strips is a sort order for two columns when the number of files is known. The first column is divided into strips,
// and each strip into thin slabs by the second column. Files then cover exact rectangles, unlike files cut from a
// curve. Within a slab, rows are ordered by the first column. Every other strip and slab runs backwards, so the order
// never jumps by more than a slab's width.
type Strips struct {
	Count, Slabs int
}

// StripsFor returns strips for the given number of files. They divide the first column at least aspect times as finely
// as the second.
func StripsFor(files, aspect float64) *Strips {
	files = min(files, 1<<CellBits/slabsPerFile/2)
	count := math.Ceil(math.Sqrt(files * aspect))
	return &Strips{int(count), slabsPerFile * int(math.Ceil(files/count))}
}

// Suits reports whether the second column has enough distinct values to fill the slabs. If it has not, most files would
// hold two of its values.
func (s *Strips) Suits(second *Ranker) bool {
	return len(slices.Compact(slices.Clone(second.middles))) >= s.Slabs
}

// Keys fills keys from the two columns' ranks.
func (s *Strips) Keys(keys []uint32, ranks [][]uint16) {
	const width, fineBits = pairRankBits, (KeyBits - CellBits) / 2
	fine := func(scaled uint32) uint32 { return scaled % (1 << width) >> (width - fineBits) }
	for row := range keys {
		across := uint32(ranks[0][row]) * uint32(s.Count)
		strip := across >> width
		along := backwardsIf(strip, uint32(ranks[1][row]), width) * uint32(s.Slabs)
		cell := strip*uint32(s.Slabs) + along>>width
		keys[row] = (cell<<fineBits|backwardsIf(cell, fine(across), fineBits))<<fineBits | fine(along)
	}
}

func backwardsIf(odd, place uint32, width int) uint32 { return place ^ odd&1*(1<<width-1) }

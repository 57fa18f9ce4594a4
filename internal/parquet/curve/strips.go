package curve

import (
	"math"
	"slices"
)

// CellBits is how many of a key's leading bits number its cell.
const CellBits = 16

// slabsPerFile lets files of about the expected size end at the edge of a slab.
const slabsPerFile = 8

// Strips is an order for two columns when the number of files is known. The first column is divided into strips, and
// each strip into thin slabs by the second, so that files are exact boxes, which those cut from a curve are not.
// Within a slab, rows go by the first column. Every other strip and slab runs backwards, so the order never jumps
// by more than a slab is wide.
type Strips struct {
	Count, Slabs int
}

// StripsFor divides the first column at least so many times as finely as the second.
func StripsFor(files, aspect float64) *Strips {
	files = min(files, 1<<CellBits/slabsPerFile/2)
	count := math.Ceil(math.Sqrt(files * aspect))
	return &Strips{int(count), slabsPerFile * int(math.Ceil(files/count))}
}

// Suit reports whether the second column has values enough to fill the slabs. If not, most files would hold two.
func (s *Strips) Suit(second *Ranker) bool {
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

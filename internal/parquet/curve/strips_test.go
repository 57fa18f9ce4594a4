package curve

import (
	"cmp"
	"slices"
	"testing"
)

func TestStripsAreWalkedSlabBySlabWithoutAJump(t *testing.T) {
	const side = 1 << 12
	for _, files := range []float64{16, 22.1, 300, 1e9} {
		strips := StripsFor(files, 2)
		if cells := strips.Count * strips.Slabs; cells > 1<<CellBits || files < 1e9 && float64(strips.Count*strips.Count) < 2*files {
			t.Fatalf("%v files get %+v", files, strips)
		}
		var points []int
		ranks := make([][]uint16, 2)
		for x := 0; x < side; x += 8 {
			for y := 0; y < side; y += 8 {
				points, ranks[0], ranks[1] = append(points, len(points)), append(ranks[0], uint16(x)), append(ranks[1], uint16(y))
			}
		}
		keys := make([]uint32, len(points))
		strips.Keys(keys, ranks)
		slices.SortFunc(points, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
		for i, point := range points[1:] {
			across, along := int(ranks[0][point])-int(ranks[0][points[i]]), int(ranks[1][point])-int(ranks[1][points[i]])
			if max(across, -across) > 2*side/strips.Count || max(along, -along) > 2*side/strips.Slabs+8 {
				t.Fatalf("%+v jump by %d and %d", strips, across, along)
			}
		}
	}
}

package curve

import (
	"cmp"
	"slices"
	"testing"
)

// What sets the Hilbert curve apart: it visits every cell once, and each step is to a neighbour.
func TestTheCurveNeverJumps(t *testing.T) {
	const cellBits = 3
	for columns := 1; columns <= MaxColumns; columns++ {
		cells := make([]int, 1<<(cellBits*columns))
		place := func(cell, column int) int { return cell >> (cellBits * column) % (1 << cellBits) }
		keys, ranks := make([]uint32, len(cells)), make([][]uint16, columns)
		for cell := range cells {
			cells[cell] = cell
			for column := range ranks {
				ranks[column] = append(ranks[column], uint16(place(cell, column))<<(RankBits(columns)-cellBits))
			}
		}
		Keys(keys, ranks)
		slices.SortFunc(cells, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
		for i, cell := range cells[1:] {
			distance := 0
			for column := range columns {
				step := place(cell, column) - place(cells[i], column)
				distance += max(step, -step)
			}
			if distance != 1 {
				t.Fatalf("in %d columns, step %d goes from cell %o to %o", columns, i, cells[i], cell)
			}
		}
	}
}

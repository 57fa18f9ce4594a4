package layout

import (
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestTiling(t *testing.T) {
	const target = 100
	pair := orderOf(false, "a", "b")
	sorted := sortedBy(pair, "old")
	for _, test := range []struct {
		name    string
		order   *Order
		sorting Sorting
		bin     []delta.Add
		aim     int64
		// strips is the square root of twice the number of files, rounded up, or 0 for the Hilbert curve.
		strips int
	}{
		{"15 files", pair, SortNew, newFiles("n", 15, 100), 100, 0},
		{"16 files", pair, SortNew, newFiles("n", 16, 100), 100, 6},
		{"50 files", pair, SortNew, newFiles("n", 50, 100), 100, 10},
		{"deleted rows fill no files", pair, SortNew, newFiles("n", 30, 100, withDeleted(500)), 100, 0},
		{"files of under 1,000 rows", pair, SortNew, newFiles("n", 50, 100, withRows(999)), 100, 0},
		{"files of unknown rows", pair, SortNew, newFiles("n", 50, 100, withRows(-1)), 100, 0},
		{"one column", orderOf(false, "a"), SortNew, newFiles("n", 50, 100), 100, 0},
		{"three columns", orderOf(false, "a", "b", "c"), SortNew, newFiles("n", 50, 100), 100, 0},
		{"liquid clustering", orderOf(true, "a", "b"), SortNew, newFiles("n", 50, 100), 100, 0},
		{"mostly older files", pair, SortNew, slices.Concat(newFiles("n", 2, 100), newFiles("s", 3, 100, sorted)), 75, 0},
		{"half older files", pair, SortNew, slices.Concat(newFiles("n", 3, 100), newFiles("s", 3, 100, sorted)), 100, 0},
		{"small older files", pair, SortNew, newFiles("s", 5, 49, sorted), 100, 0},
		{"older files in a full sort", pair, SortAll, newFiles("s", 5, 100, sorted), 100, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			tiling := Rules{Orders: Orders{Table: test.order}, Sorting: test.sorting}.TilingFor(test.bin, target)
			strips := 0
			if tiling.Strips != nil {
				strips = tiling.Strips.Count
			}
			dt.Equal(t, "file size", tiling.Aim, test.aim)
			dt.Equal(t, "strips", strips, test.strips)
		})
	}
}

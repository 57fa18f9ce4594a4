package layout

import (
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

// Each partition has new files and sorted files that span all values, on top of a base of disjoint sorted files.
// Every file has the target size, so the limits in bytes are also limits in files.
func TestOverlapRelief(t *testing.T) {
	order := orderOf(false, "a")
	everything := spanning(0, valueCount-1)
	for _, test := range []struct {
		name              string
		fresh, wide, base int
		wantWide          int
		wantBase          int
	}{
		{name: "nothing new", fresh: 0, wide: 10, base: 200},
		{name: "no more old data than new", fresh: 5, wide: 2, base: 3, wantWide: 2, wantBase: 3},
		{name: "at most six times the new bytes", fresh: 2, wide: 40, base: 500, wantWide: 12},
		{name: "under a tenth of the partition", fresh: 4, wide: 40, base: 156, wantWide: 15},
		{name: "new bytes over a twentieth", fresh: 20, wide: 40, base: 140, wantWide: 20},
	} {
		t.Run(test.name, func(t *testing.T) {
			files := slices.Concat(
				newFiles("new", test.fresh, 100, everything),
				newFiles("wide", test.wide, 100, everything, sortedBy(order, "layer")),
				sortedFiles(order, "base", test.base, 100))
			bins, _ := Rules{Target: 100, Orders: Orders{Table: order}, Sorting: SortNew}.Bins(files)

			dt.Equal(t, "new files", countPrefixed(bins, "new"), test.fresh)
			dt.Equal(t, "wide files", countPrefixed(bins, "wide"), test.wantWide)
			dt.Equal(t, "base files", countPrefixed(bins, "base"), test.wantBase)
			paths := strings.Fields(strings.ReplaceAll(formatBins(bins), "|", ""))
			slices.Sort(paths)
			dt.Equal(t, "distinct files", len(slices.Compact(paths)), countPrefixed(bins, ""))
		})
	}
}

func TestOverlapReliefLeavesFilesThatCannotNarrow(t *testing.T) {
	order := orderOf(false, "a")
	withheld := func(file *delta.Add) { MarkWithheld(file, 1000) }
	for name, older := range map[string][]delta.Add{
		"disjoint files":  sortedFiles(order, "old", 200, 100),
		"withheld bounds": newFiles("old", 200, 100, sortedBy(order, "old"), withheld),
	} {
		files := append(older, newFile("new", 100, spanning(2*valueCount, 2*valueCount+5000)))
		bins, _ := Rules{Target: 100, Orders: Orders{Table: order}, Sorting: SortNew}.Bins(files)
		dt.Equal(t, name, formatBins(bins), "new")
	}
}

func TestAPurgeRelievesNoOverlap(t *testing.T) {
	order := orderOf(false, "a")
	everything := spanning(0, valueCount-1)
	files := slices.Concat(
		newFiles("new", 2, 40, everything, withDeleted(1)), newFiles("wide", 40, 60, everything, sortedBy(order, "layer")))
	bins, _ := Rules{Target: 100, Orders: Orders{Table: order}, Purge: true}.Bins(files)
	dt.Equal(t, "bins", formatBins(bins), "new00 new01")
}

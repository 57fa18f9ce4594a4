package layout

import (
	"slices"

	"github.com/laketune/laketune/internal/delta"
)

// maxSortBytes is the most that is sorted at once, as in Spark.
const maxSortBytes = 150 << 30

// Sorting says how much of a partition that has an order is taken.
type Sorting uint8

// The kinds of sorting.
const (
	// KeepOrder takes what a compaction would, and sorts it.
	KeepOrder Sorting = iota
	// SortNew also takes every file that is not sorted yet.
	SortNew
	// SortAll takes every file.
	SortAll
)

// OrderFor gives the order in which a bin is written, or nil if its rows stay as they lie.
func (r Rules) OrderFor(bin []delta.Add) *Order {
	order := r.Orders.Of(bin[0].PartitionKey())
	if order == nil || len(bin) == 1 && !r.mustSort(order, &bin[0]) {
		return nil
	}
	return order
}

func (r Rules) mustSort(order *Order, file *delta.Add) bool {
	switch r.Sorting {
	case SortAll:
		return r.Run == "" || order.runOf(file) != r.Run
	case SortNew:
		return order.Awaits(file)
	}
	return false
}

// sortBins chooses among all the plain files of one partition.
func (r Rules) sortBins(order *Order, files []delta.Add) (bins [][]delta.Add) {
	var fresh, settled, shedding []delta.Add
	var hasNew bool
	for i := range files {
		switch file := &files[i]; {
		case r.mustSort(order, file), r.Takes(file) && (isSmall(file, r.Target, r.EarliestTarget) || LiveBytes(file) < SmallBelow(r.Target)):
			fresh, hasNew = append(fresh, *file), hasNew || !order.Holds(file)
		case r.TakesAlone(file):
			shedding = append(shedding, *file)
		case order.Holds(file) && !order.cannotNarrow(file):
			settled = append(settled, *file)
		}
	}
	// A large file keeps its place in the order, and its bounds, only if it is rewritten by itself.
	bins = slices.Collect(slices.Chunk(shedding, 1))
	if !r.worthRewriting(order, fresh) || r.LeavesCubes && r.Sorting == SortNew && !hasNew && isOneForeignCube(fresh) {
		return bins
	}
	var merges [][]delta.Add
	if hasNew && !r.Purge {
		fresh, merges = order.relieveOverlap(fresh, settled, tally(files).Bytes, r.Target)
	}
	return slices.Concat(bins, cut(fresh, maxSortBytes, maxSortBytes/4), merges)
}

func isOneForeignCube(files []delta.Add) bool {
	return !slices.ContainsFunc(files, func(file delta.Add) bool {
		return file.Tags[runTag] != "" || file.Tags[cubeTag] != files[0].Tags[cubeTag] || file.DeletionVector != nil
	})
}

package layout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/laketune/laketune/internal/delta"
)

// A bin is cut into outputs by the bytes written. These are its bounds in targets of input.
const (
	// binTargets is large enough that few outputs are remainders, and small enough that an interruption loses little.
	binTargets = 8
	// minBinTargets is the size under which a bin joins its neighbour.
	minBinTargets = 2
)

// Bins groups the plain files that the rules take. Each bin holds files of one partition, oldest first, which keeps
// rows that arrived together in one output. Other files that the rules take are counted by their class.
func (r Rules) Bins(files []delta.Add) (bins [][]delta.Add, leftAlone map[Class]Tally) {
	groups := map[groupKey][]delta.Add{}
	for i := range files {
		if file := &files[i]; r.Takes(file) {
			key := groupKey{file.PartitionKey(), ClassOf(file)}
			groups[key] = append(groups[key], *file)
		}
	}
	leftAlone = map[Class]Tally{}
	byPartition := func(a, b groupKey) int { return cmp.Compare(a.partition, b.partition) }
	for _, key := range slices.SortedFunc(maps.Keys(groups), byPartition) {
		switch taken := groups[key]; {
		case len(taken) == 1 && !r.takesAlone(&taken[0]):
		case key.class == Plain:
			bins = append(bins, cut(taken, r.Target)...)
		default:
			total := leftAlone[key.class]
			total.Add(tally(taken))
			leftAlone[key.class] = total
		}
	}
	return bins, leftAlone
}

// cut divides the files of one partition into bins.
func cut(files []delta.Add, target int64) [][]delta.Add {
	slices.SortFunc(files, func(a, b delta.Add) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
	})
	var bins [][]delta.Add
	start, filled, left := 0, int64(0), tally(files).Bytes
	for i := range files {
		size := files[i].Size
		if filled+size > binTargets*target && min(filled, left) >= minBinTargets*target {
			bins = append(bins, files[start:i:i])
			start, filled = i, 0
		}
		filled += size
		left -= size
	}
	return append(bins, files[start:])
}

// Estimate sums up the rewriting of bins.
func Estimate(bins [][]delta.Add, target int64) Merge {
	var merge Merge
	for _, bin := range bins {
		var live int64
		for i := range bin {
			live += LiveBytes(&bin[i])
		}
		merge.Add(tally(bin))
		merge.Outputs += outputs(live, target)
	}
	return merge
}

// LiveBytes estimates the size of a file without its deleted rows.
func LiveBytes(file *delta.Add) int64 {
	if file.NumRecords <= 0 {
		return file.Size
	}
	return file.Size - int64(float64(file.Size)*float64(file.DeletedCount())/float64(file.NumRecords))
}

func tally(files []delta.Add) Tally {
	var total Tally
	for i := range files {
		total.Count(files[i].Size)
	}
	return total
}

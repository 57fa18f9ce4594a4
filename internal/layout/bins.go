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
		file := &files[i]
		key := groupKey{file.PartitionKey(), ClassOf(file)}
		if order := r.Orders.Of(key.partition); r.Takes(file) || order != nil && (key.class == Plain || r.mustSort(order, file)) {
			groups[key] = append(groups[key], *file)
		}
	}
	leftAlone = map[Class]Tally{}
	byPartition := func(a, b groupKey) int { return cmp.Compare(a.partition, b.partition) }
	for _, key := range slices.SortedFunc(maps.Keys(groups), byPartition) {
		switch taken, order := groups[key], r.Orders.Of(key.partition); {
		case key.class == Plain && order != nil:
			bins = append(bins, r.sortBins(order, taken)...)
		case !r.worthRewriting(order, taken):
		case key.class == Plain:
			bins = append(bins, cut(taken, binTargets*r.Target, minBinTargets*r.Target)...)
		default:
			total := leftAlone[key.class]
			total.Add(tally(taken))
			leftAlone[key.class] = total
		}
	}
	return bins, leftAlone
}

// Narrow keeps only some files of the bins, and only the bins that are then still worth rewriting.
func (r Rules) Narrow(bins [][]delta.Add, keep func(*delta.Add) bool) (narrowed [][]delta.Add) {
	var unordered []delta.Add
	for _, bin := range bins {
		kept := slices.DeleteFunc(slices.Clone(bin), func(file delta.Add) bool { return !keep(&file) })
		if order := r.Orders.Of(bin[0].PartitionKey()); order == nil {
			unordered = append(unordered, kept...)
		} else if r.worthRewriting(order, kept) {
			narrowed = append(narrowed, kept)
		}
	}
	bins, _ = r.Bins(unordered)
	return append(bins, narrowed...)
}

func (r Rules) worthRewriting(order *Order, files []delta.Add) bool {
	return len(files) > 1 || len(files) == 1 && (r.TakesAlone(&files[0]) || order != nil && r.mustSort(order, &files[0]))
}

// cut divides the files of one partition into bins of about most bytes. One under least joins its neighbour.
func cut(files []delta.Add, most, least int64) [][]delta.Add {
	slices.SortFunc(files, func(a, b delta.Add) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
	})
	var bins [][]delta.Add
	start, filled, left := 0, int64(0), tally(files).Bytes
	for i := range files {
		size := files[i].Size
		if filled+size > most && min(filled, left) >= least {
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
		merge.Add(tally(bin))
		merge.Outputs += Outputs(LiveBinBytes(bin), target)
	}
	return merge
}

// LiveBinBytes sums the LiveBytes of a bin.
func LiveBinBytes(bin []delta.Add) (bytes int64) {
	for i := range bin {
		bytes += LiveBytes(&bin[i])
	}
	return bytes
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

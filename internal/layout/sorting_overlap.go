package layout

import (
	"cmp"
	"math"
	"slices"

	"github.com/laketune/laketune/internal/delta"
)

// Sorting only new data leaves layer upon layer of wide files. So a run also re-sorts the groups of older files in
// which a rewritten byte narrows the bounds most, within an allowance.
const (
	// The allowance is this many times the new bytes, but keeps a run under runShare of the partition.
	// Where the new bytes alone are over half of that, it is as much again as they are.
	rewritesPerNewByte = 6
	runShare           = 0.098
	// minNarrowing is the least share by which a group's files must narrow.
	minNarrowing = 0.1
	// Groups are grown among this many of the widest files.
	candidates = 2048
)

// relieveOverlap adds some settled files to the fresh ones, and puts others in bins of their own.
func (o *Order) relieveOverlap(fresh, settled []delta.Add, total, target int64) (_ []delta.Add, merges [][]delta.Add) {
	freshBytes := tally(fresh).Bytes
	allowance := min(rewritesPerNewByte*freshBytes, max(int64(runShare*float64(total))-freshBytes, freshBytes))
	if tally(settled).Bytes <= freshBytes {
		return append(fresh, settled...), nil
	}
	all := o.place(slices.Concat(fresh, settled))
	var joined cluster
	for _, file := range all[:len(fresh)] {
		joined.add(o, file)
	}
	left := all[len(fresh):]
	slices.SortFunc(left, func(a, b placed) int {
		return cmp.Or(cmp.Compare(b.widths(o.weights()), a.widths(o.weights())), cmp.Compare(a.Path, b.Path))
	})
	for {
		pool := left[:min(len(left), candidates)]
		best, bestYield := o.grow(joined, joined.hull, pool, allowance, target)
		joins := true
		// The seeds are the widest files and ever fewer of the narrower ones.
		for seed := 0; seed < len(pool); seed += 1 + seed/3 {
			for _, start := range []cluster{{}, joined} {
				if grown, yield := o.grow(start, pool[seed].box, pool, allowance, target); yield > bestYield {
					best, bestYield, joins = grown, yield, start.bytes > 0
				}
			}
		}
		if bestYield == 0 {
			return joined.files(), merges
		}
		if allowance -= best.bytes; joins {
			allowance, joined = allowance+joined.bytes, best
		} else {
			merges = append(merges, best.files())
		}
		taken := map[*delta.Add]bool{}
		for _, member := range best.members {
			taken[member.Add] = true
		}
		left = slices.DeleteFunc(left, func(file placed) bool { return taken[file.Add] })
	}
}

// grow adds to a cluster the files that are most like a box, as many as give the best gain for each byte added.
func (o *Order) grow(start cluster, like box, pool []placed, allowance, target int64) (best cluster, bestYield float64) {
	nearest := make([]uint64, len(pool)) // A distance's bits sort as it does.
	for i := range pool {
		nearest[i] = uint64(math.Float32bits(float32(like.distance(pool[i].box, o.weights()))))<<32 | uint64(i)
	}
	slices.Sort(nearest)
	grown, before := start, start.gain(o, target)
	grown.members = slices.Clone(start.members)
	for _, next := range nearest {
		if grown.add(o, pool[uint32(next)]); grown.bytes-start.bytes > allowance || grown.bytes > maxSortBytes {
			break
		}
		gain := grown.gain(o, target) - before
		if yield := gain / float64(grown.bytes-start.bytes); yield > bestYield && gain >= minNarrowing*(grown.cost-start.cost) {
			best, bestYield = grown, yield
		}
	}
	return best, bestYield
}

func (o *Order) place(files []delta.Add) []placed {
	extents, extentOf := make([]extent, len(files)), o.extentReader()
	for i := range files {
		extents[i] = extentOf(&files[i])
	}
	boxes, _ := o.boxes(extents)
	all := make([]placed, len(files))
	for i := range files {
		all[i] = placed{&files[i], boxes[i]}
	}
	return all
}

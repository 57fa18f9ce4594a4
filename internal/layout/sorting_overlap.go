package layout

import (
	"cmp"
	"slices"

	"github.com/laketune/laketune/internal/delta"
)

// Sorting only new data leaves layer upon layer of wide files. So a run also re-sorts the groups of older files in
// which a rewritten byte narrows the bounds most, within an allowance.
const (
	// The allowance is this many times the new bytes, but keeps a run under runShare of the partition.
	// Where the new bytes alone are over half of that, it is as much again as they are.
	rewritesPerNewByte = 4
	runShare           = 0.095
	// curveWaste is how much wider than perfect tiles the files cut from a curve are.
	curveWaste = 1.15
	// minNarrowing is the least share by which a group's files must narrow.
	minNarrowing = 0.1
	// Each round grows groups from the widest few files, among the widest of all.
	seeds, candidates = 24, 4096
)

// placed is a file in the space of its order.
type placed struct {
	*delta.Add
	box
}

// cluster is files that would be sorted together.
type cluster struct {
	members []placed
	bytes   int64
	// cost is the bytes that a filter on each column in turn would expect to read of the members.
	cost float64
	hull box
}

func (c cluster) with(file placed) cluster {
	if len(c.members) == 0 {
		c.hull = file.box
	}
	return cluster{append(c.members, file), c.bytes + file.Size, c.cost + float64(file.Size)*file.widths(), c.hull.union(file.box)}
}

// gain is how much of the cost a sort would save.
func (c cluster) gain(order *Order, target int64) float64 {
	return c.cost - float64(c.bytes)*c.hull.widths()*min(1, curveWaste*order.sortedWidth(float64(c.bytes)/float64(target)))
}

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
		joined = joined.with(file)
	}
	left := all[len(fresh):]
	slices.SortFunc(left, func(a, b placed) int { return cmp.Or(cmp.Compare(b.widths(), a.widths()), cmp.Compare(a.Path, b.Path)) })
	for {
		pool := left[:min(len(left), candidates)]
		best, bestYield := o.grow(joined, joined.hull, pool, allowance, target)
		joins := true
		for _, seed := range pool[:min(len(pool), seeds)] {
			if grown, yield := o.grow(cluster{}, seed.box, pool, allowance, target); yield > bestYield {
				best, bestYield, joins = grown, yield, false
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
	nearest := slices.Clone(pool)
	slices.SortStableFunc(nearest, func(a, b placed) int { return cmp.Compare(like.distance(a.box), like.distance(b.box)) })
	grown, before := start, start.gain(o, target)
	grown.members = slices.Clone(start.members)
	for _, file := range nearest {
		if grown = grown.with(file); grown.bytes-start.bytes > allowance || grown.bytes > maxSortBytes {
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
	extents := make([]extent, len(files))
	for i := range files {
		extents[i] = o.extentOf(&files[i])
	}
	boxes, _ := o.boxes(extents)
	all := make([]placed, len(files))
	for i := range files {
		all[i] = placed{&files[i], boxes[i]}
	}
	return all
}

func (c cluster) files() []delta.Add {
	files := make([]delta.Add, len(c.members))
	for i, member := range c.members {
		files[i] = *member.Add
	}
	return files
}

package parquet

import "slices"

// maxDirectRange keeps a directTable small enough to stay in the processor's cache.
const maxDirectRange = 1 << 18

const leastDirectValues = 1024

// directTable gives the index+1 of numbers that lie close together, as dates and most keys do, by their distance from
// a base. That is one read of a small table, where a hash takes two of larger ones.
type directTable struct {
	base    uint64
	entries []uint32
	// placed is set once the first values have decided where the table lies. It is empty if they, or later ones, are too far apart.
	placed bool
	seen   int // values before that
}

func place[T uint32 | uint64](d *directTable, values []T) {
	low, high := slices.Min(values), slices.Max(values)
	if d.placed, d.entries = true, d.entries[:0]; high-low < maxDirectRange*2/3 {
		slack := (high-low)/4 + 64
		d.base, d.entries = uint64(low-slack), resize(d.entries, int(high-low+2*slack))
		clear(d.entries)
	}
}

// indexDirectly counts the leading values that it could index.
func indexDirectly[T uint32 | uint64](b *dictionaryBuilder, indices []uint32, values []T) (done int) {
	d := &b.direct
	if !d.placed {
		// For a tiny partition, clearing the table would be most of the work.
		if d.seen += len(values); d.seen < leastDirectValues || len(values) == 0 {
			return 0
		}
		place(d, values)
	}
	for ; len(d.entries) > 0; done++ {
		if done += findDirectly(indices[done:], values[done:], T(d.base), d.entries); done == len(values) {
			break
		}
		at := uint64(values[done] - T(d.base))
		if at >= uint64(len(d.entries)) {
			d.entries = d.entries[:0]
			break
		}
		hashNumbers(b, indices[done:done+1], values[done:done+1])
		d.entries[at] = indices[done] + 1
	}
	return done
}

//go:noinline
func findDirectly[T uint32 | uint64](indices []uint32, values []T, base T, entries []uint32) int {
	indices = indices[:len(values)]
	for i, value := range values {
		at := uint64(value - base)
		if at >= uint64(len(entries)) || entries[at] == 0 {
			return i
		}
		indices[i] = entries[at] - 1
	}
	return len(values)
}

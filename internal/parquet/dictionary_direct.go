package parquet

import (
	"math"
	"slices"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// maxDirectRange keeps a directTable small enough to stay in the processor's cache.
const maxDirectRange = 1 << 18

const leastDirectValues = 1024

// cachedEntries is the size of table that stays in the nearest caches while the other columns take their turns.
const cachedEntries = 1 << 13

// directTable gives the index of numbers that lie close together, as dates and most keys do, by their distance from
// a base. That is one read of a small table, where a hash takes two of larger ones.
type directTable struct {
	base    uint64
	entries []uint32
	// placed is set once the first values have decided where the table lies. It is empty if they, or later ones, are too far apart.
	placed bool
	seen   int // values before that

	places []uint32 // the distances of some values
	novel  novelEntries
}

func place[T uint32 | uint64](d *directTable, values []T) {
	low, high := slices.Min(values), slices.Max(values)
	if d.placed, d.entries = true, d.entries[:0]; high-low < maxDirectRange*2/3 {
		slack := (high-low)/4 + 64
		d.base, d.entries = uint64(low-slack), resize(d.entries, int(high-low+2*slack))
		fill(d.entries, untranslated)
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
	for part := range slices.Chunk(values, prefetchedAtOnce) {
		if len(d.entries) == 0 || !findPlaces(d, part) {
			d.entries = d.entries[:0]
			break
		}
		if len(d.entries) > cachedEntries {
			vector.Prefetch(d.entries, d.places)
		}
		found := indices[done : done+len(part)]
		if vector.Lookup(found, d.entries, d.places); vector.Max(found) == untranslated {
			addNovel[T](b)
			vector.Lookup(found, d.entries, d.places)
		}
		done += len(part)
	}
	return done
}

// findPlaces reports whether all the values lie within the table.
func findPlaces[T uint32 | uint64](d *directTable, values []T) bool {
	var bits T
	d.places = resize(d.places, len(values))
	places, base := d.places[:len(values)], T(d.base)
	for i, value := range values {
		places[i], bits = uint32(value-base), bits|(value-base)
	}
	return uint64(bits) <= math.MaxUint32 && int64(vector.Max(places)) < int64(len(d.entries))
}

// addNovel hashes the new values together, so that their cache misses overlap.
func addNovel[T uint32 | uint64](b *dictionaryBuilder) {
	d, novel := &b.direct, &b.direct.novel
	novel.find(d.places, d.entries)
	novel.values.Data = resize(novel.values.Data, len(novel.places)*b.Width)
	values := View[T](novel.values.Data)
	for i, at := range novel.places {
		values[i] = T(d.base) + T(at)
	}
	prefetchSlots(b, values)
	hashNumbers(b, novel.indices, values)
	novel.record(d.entries)
}

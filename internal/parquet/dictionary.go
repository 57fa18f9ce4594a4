package parquet

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/parquet/vector"
)

const (
	firstSlots = 64
	// goldenRatio spreads evenly spaced numbers, as most keys and dates are, with no collision at all.
	goldenRatio = 0x9e3779b97f4a7c15
	// Past firstPatience probes for one value, the numbers do not suit the multiplier.
	firstPatience = 48
)

// hashSeed keeps any one data set from always colliding.
var hashSeed = rand.Uint64()

// dictionaryBuilder merges the values and dictionaries of many pages into one dictionary.
// Only values that rows use get in, so a purged value leaves no trace in the new file.
type dictionaryBuilder struct {
	Dictionary
	count uint32
	// slots is an open-addressed table of index+1.
	slots []uint32
	shift uint
	// multiplier hashes numbers. It is drawn anew if they take more probes than patience.
	multiplier uint64
	patience   int
	places     []uint32 // for prefetchSlots
	direct     directTable
	translator translator
}

func (b *dictionaryBuilder) reset(width int) {
	b.Reset(width)
	b.count, b.translator.serial, b.multiplier, b.patience = 0, 0, goldenRatio, firstPatience
	b.direct.placed, b.direct.seen = false, 0
	b.setSlots(max(firstSlots, len(b.slots)))
}

func (b *dictionaryBuilder) setSlots(count int) {
	b.slots, b.shift = resize(b.slots, count), uint(65-bits.Len(uint(count)))
	clear(b.slots)
}

// appendIndices appends the index of each of the page's values.
func (b *dictionaryBuilder) appendIndices(buf []uint32, page *Page) []uint32 {
	buf, indices := extend(buf, page.Len())
	if page.Dictionary != nil {
		b.translator.translate(indices, page, b)
	} else {
		b.indexAll(indices, &page.Values)
	}
	return buf
}

func (b *dictionaryBuilder) indexAll(indices []uint32, values *Values) {
	switch b.Width {
	case 4:
		indexNumbers(b, indices, View[uint32](values.Data))
	case 8:
		indexNumbers(b, indices, View[uint64](values.Data))
	default:
		for i := range indices {
			indices[i] = b.indexBytes(values.At(i))
		}
	}
}

func indexNumbers[T uint32 | uint64](b *dictionaryBuilder, indices []uint32, values []T) {
	done := indexDirectly(b, indices, values)
	for part := range slices.Chunk(values[done:], prefetchedAtOnce) {
		prefetchSlots(b, part)
		hashNumbers(b, indices[done:], part)
		done += len(part)
	}
}

// prefetchSlots loads what the search for each value will read first.
func prefetchSlots[T uint32 | uint64](b *dictionaryBuilder, values []T) {
	const cachedSlots = 1 << 15
	if len(b.slots) <= cachedSlots {
		return
	}
	b.places = resize(b.places, len(values))
	places, multiplier, shift := b.places, b.multiplier, b.shift&63
	for i, value := range values {
		places[i] = uint32(uint64(value) * multiplier >> shift)
	}
	vector.Prefetch(b.slots, places)
	vector.Lookup(places, b.slots, places)
	vector.Prefetch(View[T](b.Data), places) // Each is one past its entry, which is mostly in the same cache line.
}

func hashNumbers[T uint32 | uint64](b *dictionaryBuilder, indices []uint32, values []T) {
	for done := 0; ; done++ {
		found, slot := findNumbers(indices[done:], values[done:], View[T](b.Data), b.slots, b.multiplier, b.shift)
		if done += found; done == len(values) {
			return
		}
		probes := (slot - int(uint64(values[done])*b.multiplier>>b.shift)) & (len(b.slots) - 1)
		if indices[done] = b.insert(slot, reinterpret[byte](values[done:done+1])); probes > b.patience {
			b.multiplier, b.patience = rand.Uint64()|1, b.patience+b.patience/4
			b.rehash(len(b.slots))
		}
	}
}

// findNumbers stops at the first value that is not known, and gives the slot where it belongs.
func findNumbers[T uint32 | uint64](indices []uint32, values, known []T, slots []uint32, multiplier uint64, shift uint) (found, slot int) {
	indices = indices[:len(values)]
	for i, value := range values {
		for slot = int(uint64(value) * multiplier >> (shift & 63)); ; slot = (slot + 1) & (len(slots) - 1) {
			entry := slots[slot]
			if entry == 0 {
				return i, slot
			}
			if known[entry-1] == value {
				indices[i] = entry - 1
				break
			}
		}
	}
	return len(values), 0
}

func (b *dictionaryBuilder) indexBytes(value []byte) uint32 {
	for slot := int(xxh3.HashSeed(value, hashSeed) >> b.shift); ; slot = (slot + 1) & (len(b.slots) - 1) {
		entry := b.slots[slot]
		if entry == 0 {
			return b.insert(slot, value)
		}
		if bytes.Equal(b.At(int(entry-1)), value) {
			return entry - 1
		}
	}
}

func (b *dictionaryBuilder) insert(slot int, value []byte) uint32 {
	b.Append(value)
	b.count++
	b.slots[slot] = b.count
	// Small tables are kept sparse, since each collision is a mispredicted branch.
	// Large ones fill a little past half, or a dictionary that has just reached its limit would grow one for nothing.
	if used := int(b.count); used*16 > len(b.slots)*9 || used*8 > len(b.slots) && len(b.slots) < 1<<16 {
		b.Data = slices.Grow(b.Data, len(b.Data)) // Append alone grows by a quarter at a time.
		b.rehash(2 * len(b.slots))
	}
	return b.count - 1
}

func (b *dictionaryBuilder) rehash(slots int) {
	b.setSlots(slots)
	switch b.Width {
	case 4:
		placeNumbers(b, View[uint32](b.Data))
	case 8:
		placeNumbers(b, View[uint64](b.Data))
	default:
		for index := range b.count {
			occupy(b.slots, xxh3.HashSeed(b.At(int(index)), hashSeed)>>b.shift, index)
		}
	}
}

func placeNumbers[T uint32 | uint64](b *dictionaryBuilder, values []T) {
	slots, multiplier, shift := b.slots, b.multiplier, b.shift&63
	for index, value := range values {
		occupy(slots, uint64(value)*multiplier>>shift, uint32(index))
	}
}

func occupy(slots []uint32, slot uint64, index uint32) {
	for slots[slot] != 0 {
		slot = (slot + 1) & uint64(len(slots)-1)
	}
	slots[slot] = index + 1
}

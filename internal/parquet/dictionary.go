package parquet

import (
	"bytes"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

const firstSlots = 64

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

	// translation holds index+1 for those entries of the last input dictionary that rows have used so far.
	translation []uint32
	translated  uint64
}

func (b *dictionaryBuilder) reset(width int) {
	b.Reset(width)
	b.count, b.translated = 0, 0
	b.setSlots(max(firstSlots, len(b.slots)))
}

func (b *dictionaryBuilder) setSlots(count int) {
	b.slots, b.shift = resize(b.slots, count), uint(65-bits.Len(uint(count)))
	clear(b.slots)
}

// appendIndices appends the index of each of the page's values.
func (b *dictionaryBuilder) appendIndices(buf []uint32, page *Page) []uint32 {
	buf, indices := extend(buf, page.Len())
	switch {
	case page.Dictionary != nil:
		b.translate(indices, page.Indices, page.Dictionary)
	case b.Width == 4:
		indexNumbers(b, indices, View[uint32](page.Values.Data))
	case b.Width == 8:
		indexNumbers(b, indices, View[uint64](page.Values.Data))
	default:
		for i := range indices {
			indices[i] = b.index(page.Values.At(i))
		}
	}
	return buf
}

func (b *dictionaryBuilder) translate(indices, theirs []uint32, from *Dictionary) {
	if b.translated != from.Serial {
		b.translated, b.translation = from.Serial, resize(b.translation, from.Len())
		clear(b.translation)
	}
	for done := 0; ; {
		if done += translateKnown(indices[done:], theirs[done:], b.translation); done == len(theirs) {
			return
		}
		b.translation[theirs[done]] = b.index(from.At(int(theirs[done]))) + 1
	}
}

// translateKnown stops at the first index that is not translated yet. Without calls, its loop stays in registers.
//
//go:noinline
func translateKnown(indices, theirs, translation []uint32) int {
	indices = indices[:len(theirs)]
	for i, index := range theirs {
		known := translation[index]
		if known == 0 {
			return i
		}
		indices[i] = known - 1
	}
	return len(theirs)
}

func hashNumber(value uint64) uint64 {
	high, low := bits.Mul64(value^hashSeed, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

func (b *dictionaryBuilder) hash(value []byte) uint64 {
	switch b.Width {
	case 4:
		return hashNumber(uint64(View[uint32](value)[0]))
	case 8:
		return hashNumber(View[uint64](value)[0])
	}
	return xxh3.HashSeed(value, hashSeed)
}

func indexNumbers[T uint32 | uint64](b *dictionaryBuilder, indices []uint32, values []T) {
	for done := 0; ; done++ {
		found, slot := findNumbers(indices[done:], values[done:], View[T](b.Data), b.slots, b.shift)
		if done += found; done == len(values) {
			return
		}
		indices[done] = b.insert(slot, reinterpret[byte](values[done:done+1]))
	}
}

// findNumbers stops at the first value that is not known, and gives the slot where it belongs.
func findNumbers[T uint32 | uint64](indices []uint32, values, known []T, slots []uint32, shift uint) (found, slot int) {
	indices = indices[:len(values)]
	for i, value := range values {
		for slot = int(hashNumber(uint64(value)) >> (shift & 63)); ; slot = (slot + 1) & (len(slots) - 1) {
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

func (b *dictionaryBuilder) index(value []byte) uint32 {
	var index [1]uint32
	switch b.Width {
	case 4:
		indexNumbers(b, index[:], View[uint32](value))
		return index[0]
	case 8:
		indexNumbers(b, index[:], View[uint64](value))
		return index[0]
	}
	for slot := int(b.hash(value) >> b.shift); ; slot = (slot + 1) & (len(b.slots) - 1) {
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
	if used := int(b.count); used*2 > len(b.slots) || used*8 > len(b.slots) && len(b.slots) < 1<<16 {
		b.grow()
	}
	return b.count - 1
}

func (b *dictionaryBuilder) grow() {
	b.setSlots(2 * len(b.slots))
	for index := range b.count {
		slot := int(b.hash(b.At(int(index))) >> b.shift)
		for b.slots[slot] != 0 {
			slot = (slot + 1) & (len(b.slots) - 1)
		}
		b.slots[slot] = index + 1
	}
}

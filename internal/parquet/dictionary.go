package parquet

import (
	"bytes"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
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
	direct     directTable

	// translation holds index+1 for those entries of the last input dictionary that rows have used so far.
	translation []uint32
	translated  uint64
	// The entries that a page is first to use: their places in the input dictionary, values and new indices.
	novel, novelIndices []uint32
	novelValues         Values
}

func (b *dictionaryBuilder) reset(width int) {
	b.Reset(width)
	b.count, b.translated, b.multiplier, b.patience = 0, 0, goldenRatio, firstPatience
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
		b.translate(indices, page.Indices, page.Dictionary)
	} else {
		b.indexAll(indices, &page.Values)
	}
	return buf
}

func (b *dictionaryBuilder) indexAll(indices []uint32, values *Values) {
	switch b.Width {
	case 4:
		done := indexDirectly(b, indices, View[uint32](values.Data))
		indexNumbers(b, indices[done:], View[uint32](values.Data)[done:])
	case 8:
		done := indexDirectly(b, indices, View[uint64](values.Data))
		indexNumbers(b, indices[done:], View[uint64](values.Data)[done:])
	default:
		for i := range indices {
			indices[i] = b.indexBytes(values.At(i))
		}
	}
}

// translate looks up all of a page's new entries together, since in a tiny file most values are new.
func (b *dictionaryBuilder) translate(indices, theirs []uint32, from *Dictionary) {
	if b.translated != from.Serial {
		b.translated, b.translation = from.Serial, resize(b.translation, from.Len())
		clear(b.translation)
	}
	done := translateKnown(indices, theirs, b.translation)
	if done == len(theirs) {
		return
	}
	b.novel = resize(b.novel, len(theirs)-done)
	b.novel = b.novel[:findNovel(b.novel, theirs[done:], b.translation, from.Len())]
	b.novelValues.Reset(b.Width)
	b.novelValues.appendIndexed(&from.Values, b.novel)
	b.novelIndices = resize(b.novelIndices, len(b.novel))
	b.indexAll(b.novelIndices, &b.novelValues)
	for i, entry := range b.novel {
		b.translation[entry] = b.novelIndices[i] + 1
	}
	translateKnown(indices[done:], theirs[done:], b.translation)
}

// findNovel lists each index that has no translation yet, once, and leaves a placeholder for it. It does not branch
// on that, and it stops when it has listed all the entries that there are.
func findNovel(novel, theirs, translation []uint32, entries int) (count int) {
	for _, index := range theirs {
		known := translation[index]
		isNovel := uint32((uint64(known) - 1) >> 63)
		novel[count], translation[index] = index, known|isNovel
		if count += int(isNovel); count == entries {
			break
		}
	}
	return count
}

// translateKnown stops at the first index that is not translated yet. Without calls, its loop stays in registers.
//
//go:noinline
func translateKnown(indices, theirs, translation []uint32) int {
	indices = indices[:len(theirs)]
	i := 0
	for ; i < len(theirs)-3; i += 4 {
		from, to := (*[4]uint32)(theirs[i:i+4]), (*[4]uint32)(indices[i:i+4])
		a, b, c, d := translation[from[0]]-1, translation[from[1]]-1, translation[from[2]]-1, translation[from[3]]-1
		if int32(a|b|c|d) < 0 {
			break
		}
		to[0], to[1], to[2], to[3] = a, b, c, d
	}
	for ; i < len(theirs); i++ {
		known := translation[theirs[i]]
		if known == 0 {
			return i
		}
		indices[i] = known - 1
	}
	return len(theirs)
}

func (b *dictionaryBuilder) hash(value []byte) uint64 {
	switch b.Width {
	case 4:
		return uint64(View[uint32](value)[0]) * b.multiplier
	case 8:
		return View[uint64](value)[0] * b.multiplier
	}
	return xxh3.HashSeed(value, hashSeed)
}

func indexNumbers[T uint32 | uint64](b *dictionaryBuilder, indices []uint32, values []T) {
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
		b.rehash(2 * len(b.slots))
	}
	return b.count - 1
}

func (b *dictionaryBuilder) rehash(slots int) {
	b.setSlots(slots)
	for index := range b.count {
		slot := int(b.hash(b.At(int(index))) >> b.shift)
		for b.slots[slot] != 0 {
			slot = (slot + 1) & (len(b.slots) - 1)
		}
		b.slots[slot] = index + 1
	}
}

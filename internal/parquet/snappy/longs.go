package snappy

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// Most 64-bit columns (keys, amounts, times) vary only in their low bytes. For those, a Snappy stream that spells each
// value as its low bytes and a copy of a recent value's high ones is as short as a searched one, and several times
// faster to make.

// LongsEncoder spells a column's pages that way for as long as it pays.
type LongsEncoder struct {
	pages int
	spell spelling // nil if none pays
}

// A spelling writes all values but the first, in at most mostSpelled bytes each. It gives false if they do not suit it.
type spelling func(out []byte, values []uint64) (written int, suits bool)

const (
	mostSpelled = 1 + 8 + 3
	// Every so many pages, one is also searched. The others are spelled if that was at most allowedExcess times as long.
	trialInterval = 32
	allowedExcess = 1.05
)

// Encode takes a page's levels, and its values both as bytes and as numbers.
func (e *LongsEncoder) Encode(buf, levels, plain []byte, values []uint64) []byte {
	spelled := func(spell spelling) (suits bool) {
		buf = appendLiteral(appendEncoded(appendSize(buf[:0], levels, plain), levels), plain[:8])
		buf = slices.Grow(buf, mostSpelled*len(values))
		written, suits := spell(buf[len(buf):cap(buf)], values)
		buf = buf[:len(buf)+written]
		return suits
	}
	if e.pages++; e.pages%trialInterval != 1 {
		if e.spell == nil || !spelled(e.spell) {
			return Encode(buf, levels, plain)
		}
		return buf
	}
	e.spell = nil
	shortest := math.MaxInt
	for _, spell := range [...]spelling{spellScattered, spellRising} {
		if spelled(spell) && len(buf) < shortest {
			e.spell, shortest = spell, len(buf)
		}
	}
	if buf = Encode(buf, levels, plain); float64(shortest) > allowedExcess*float64(len(buf)) {
		e.spell = nil
	}
	return buf
}

// spellRising is for values that are near the one before them, or repeat it. It copies from that one only.
func spellRising(out []byte, values []uint64) (written int, suits bool) {
	for first := 1; first < len(values); {
		value, end := values[first], first+1
		for end < min(len(values), first+longestCopy/8) && values[end] == value {
			end++
		}
		low := (bits.Len64(value^values[first-1]|1) + 7) / 8
		elements, length := (*[mostSpelled]byte)(out[written:]), 8*(end-first)-low
		elements[0] = byte(low-1) << 2
		binary.LittleEndian.PutUint64(elements[1:], value)
		written += 1 + low
		switch copied := elements[1+low:]; {
		case length >= leastShortCopy && length < leastShortCopy+8:
			copied[0], copied[1], written = byte(length-leastShortCopy)<<2|shortCopy, 8, written+2
		case length > 0:
			copied[0], copied[1], copied[2], written = byte(length-1)<<2|copy16, 8, 0, written+3
		}
		first = end
	}
	return written, true
}

// spellScattered is for values that all have the same high bytes. It copies the highest varying byte too where a value
// within the reach of a short copy has the same.
func spellScattered(out []byte, values []uint64) (written int, suits bool) {
	low, high := vector.Range(unsafe.Slice((*int64)(unsafe.Pointer(&values[0])), len(values)))
	varying := (bits.Len64(uint64(low^high)|1<<8) + 7) / 8
	if 8-varying < leastShortCopy {
		return 0, false
	}
	var byDistance [reach + 2]elementPair
	for back := range byDistance {
		spelled, offset := varying-1, 8*back
		if back > reach {
			spelled, offset = varying, 8
		}
		copied := offset&0xff<<8 | offset>>8<<5 | (8-spelled-leastShortCopy)<<2 | shortCopy
		byDistance[back] = elementPair{uint64(spelled-1)<<2 | uint64(copied)<<(8+8*spelled), 1<<(8*spelled) - 1, spelled + 3}
	}
	return spellPairs(out[:8*len(values)], values, &byDistance, varying-1), true
}

// reach is how many values back a short copy can start.
const reach = 255

// elementPair is a literal and a copy, without the bytes of the value that go between their tags.
type elementPair struct {
	tags, mask uint64
	size       int
}

// spellPairs needs eight bytes of room for each value.
//
//go:noinline
func spellPairs(out []byte, values []uint64, byDistance *[reach + 2]elementPair, topByte int) (written int) {
	var lastSeen [256]uint // the place of the last value with each such byte, plus reach+1
	start, tops := unsafe.Pointer(&out[0]), unsafe.Add(unsafe.Pointer(&values[0]), topByte)
	for i := 1; i < len(values); i++ {
		seen, place := &lastSeen[*(*uint8)(unsafe.Add(tops, 8*i))], uint(i)+reach+1
		back := place - *seen
		if *seen = place; back > reach {
			back = reach + 1
		}
		pair := &byDistance[back]
		*(*uint64)(unsafe.Add(start, written)) = values[i]&pair.mask<<8 | pair.tags
		written += pair.size
	}
	return written
}

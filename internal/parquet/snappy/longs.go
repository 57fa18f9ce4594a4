package snappy

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// Most 64-bit columns (keys, amounts, times) vary only in their low bytes. Each value can then be encoded as a literal
// of its low bytes and a copy of a recent value's high bytes. That is about as compact as a search for matches, and
// faster.

// LongsEncoder compresses a column's pages in that way for as long as the result is small enough, and otherwise uses
// Encode.
type LongsEncoder struct {
	pages  int
	chosen scheme // nil if no scheme is compact enough
}

// A scheme encodes all values but the first into out, in at most maxEncodedValue bytes each. It returns the number of bytes
// written, and false if it cannot encode these values.
type scheme func(out []byte, values []uint64) (written int, ok bool)

const (
	maxEncodedValue = 1 + 8 + 3
	// One page in trialInterval is compressed in every way. The following pages use the best scheme if its output was
	// at most allowedExcess times as long as that of Encode.
	trialInterval = 32
	allowedExcess = 1.05
)

// Encode returns one stream of a page's levels and values, reusing buf. plain and values are views of the same data.
func (e *LongsEncoder) Encode(buf, levels, plain []byte, values []uint64) []byte {
	encodeWith := func(candidate scheme) (ok bool) {
		buf = appendSize(buf[:0], levels, plain)
		buf = appendEncoded(buf, levels)
		buf = appendLiteral(buf, plain[:8])
		buf = slices.Grow(buf, maxEncodedValue*len(values))
		written, ok := candidate(buf[len(buf):cap(buf)], values)
		buf = buf[:len(buf)+written]
		return ok
	}
	e.pages++
	if e.pages%trialInterval != 1 {
		if e.chosen == nil || !encodeWith(e.chosen) {
			return Encode(buf, levels, plain)
		}
		return buf
	}
	e.chosen = nil
	shortest := math.MaxInt
	for _, candidate := range [...]scheme{encodeScattered, encodeRising} {
		if encodeWith(candidate) && len(buf) < shortest {
			e.chosen = candidate
			shortest = len(buf)
		}
	}
	buf = Encode(buf, levels, plain)
	if float64(shortest) > allowedExcess*float64(len(buf)) {
		e.chosen = nil
	}
	return buf
}

// encodeRising is the scheme for values that are close or equal to their predecessor. It copies only from the
// predecessor.
func encodeRising(out []byte, values []uint64) (written int, ok bool) {
	for first := 1; first < len(values); {
		value := values[first]
		end := first + 1
		for end < min(len(values), first+maxCopy/8) && values[end] == value {
			end++
		}
		low := (bits.Len64(value^values[first-1]|1) + 7) / 8
		elements := (*[maxEncodedValue]byte)(out[written:])
		length := 8*(end-first) - low
		elements[0] = byte(low-1) << 2
		binary.LittleEndian.PutUint64(elements[1:], value)
		written += 1 + low
		switch copied := elements[1+low:]; {
		case length >= minShortCopy && length < minShortCopy+8:
			copied[0] = byte(length-minShortCopy)<<2 | shortCopy
			copied[1] = 8
			written += 2
		case length > 0:
			copied[0] = byte(length-1)<<2 | copy16
			copied[1] = 8
			copied[2] = 0
			written += 3
		}
		first = end
	}
	return written, true
}

// encodeScattered is the scheme for values that all have the same high bytes. It also copies the highest varying byte if
// a value within the reach of a short copy has the same one.
func encodeScattered(out []byte, values []uint64) (written int, ok bool) {
	low, high := vector.Range(unsafe.Slice((*int64)(unsafe.Pointer(&values[0])), len(values)))
	varying := (bits.Len64(uint64(low^high)|1<<8) + 7) / 8
	if 8-varying < minShortCopy {
		return 0, false
	}
	var byDistance [reach + 2]elementPair
	for back := range byDistance {
		literalBytes := varying - 1
		offset := 8 * back
		if back > reach {
			literalBytes = varying
			offset = 8
		}
		copied := offset&0xff<<8 | offset>>8<<5 | (8-literalBytes-minShortCopy)<<2 | shortCopy
		byDistance[back] = elementPair{uint64(literalBytes-1)<<2 | uint64(copied)<<(8+8*literalBytes), 1<<(8*literalBytes) - 1, literalBytes + 3}
	}
	return writePairs(out[:8*len(values)], values, &byDistance, varying-1), true
}

// reach is how many values back a short copy can start.
const reach = 255

// elementPair is a literal and a copy, without the bytes of the value that go between their tags.
type elementPair struct {
	tags, mask uint64
	size       int
}

// writePairs writes a literal and a copy for each value but the first. out must have eight bytes for each value.
//
//go:noinline
func writePairs(out []byte, values []uint64, byDistance *[reach + 2]elementPair, topByte int) (written int) {
	var lastSeen [256]uint // for each top byte, the index of the last value that had it, plus reach+1
	start := unsafe.Pointer(&out[0])
	tops := unsafe.Add(unsafe.Pointer(&values[0]), topByte)
	for i := 1; i < len(values); i++ {
		seen := &lastSeen[*(*uint8)(unsafe.Add(tops, 8*i))]
		place := uint(i) + reach + 1
		back := place - *seen
		*seen = place
		if back > reach {
			back = reach + 1
		}
		pair := &byDistance[back]
		*(*uint64)(unsafe.Add(start, written)) = values[i]&pair.mask<<8 | pair.tags
		written += pair.size
	}
	return written
}

package snappy

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Most 64-bit columns (keys, amounts) vary only in their low bytes. For those, a Snappy stream that spells each value
// as its low bytes and a copy of a recent value's high ones is as short as a searched one, and several times faster
// to make.

// LongsEncoder spells a column's pages that way for as long as it pays.
type LongsEncoder struct {
	pages int
	pays  bool
}

const (
	// Every so many pages, one is also searched. The others are spelled if that was at most allowedExcess times as long.
	trialInterval = 32
	allowedExcess = 1.05
)

// Encode takes a page's levels, and its values both as bytes and as numbers.
func (e *LongsEncoder) Encode(buf, levels, plain []byte, values []uint64) []byte {
	trial := e.pages%trialInterval == 0
	e.pages++
	if !trial && !e.pays {
		return Encode(buf, levels, plain)
	}
	varying := varyingBytes(values)
	if 8-varying < leastShortCopy {
		e.pays = false
		return Encode(buf, levels, plain)
	}
	if buf = appendLongs(appendEncoded(appendSize(buf[:0], levels, plain), levels), values, varying); !trial {
		return buf
	}
	spelled := len(buf)
	buf = Encode(buf, levels, plain)
	e.pays = float64(spelled) <= allowedExcess*float64(len(buf))
	return buf
}

// varyingBytes counts, from the lowest, the bytes in which the values differ, and at least two.
func varyingBytes(values []uint64) int {
	differences := uint64(1 << 8)
	for _, value := range values {
		differences |= value ^ values[0]
	}
	return (bits.Len64(differences) + 7) / 8
}

func appendLongs(buf []byte, values []uint64, varying int) []byte {
	buf = binary.LittleEndian.AppendUint64(append(buf, (8-1)<<2|literal), values[0])
	buf = slices.Grow(buf, 8*len(values))
	return buf[:len(buf)+spellLongs(buf[len(buf):cap(buf)], values, uint(varying))]
}

// spellLongs writes all values but the first. It copies the highest varying byte too where a value within the reach
// of a short copy has the same.
func spellLongs(out []byte, values []uint64, varying uint) (written int) {
	const reach = 255
	tagsFor := func(spelled uint) uint64 {
		return uint64(spelled-1)<<2 | uint64(shortCopy|(8-spelled-leastShortCopy)<<2)<<(8*(1+spelled))
	}
	far, near := tagsFor(varying)|8<<(8*(2+varying)), tagsFor(varying-1)
	topShift, farMask, nearMask := 8*(varying-1)&63, uint64(1)<<(8*varying)-1, uint64(1)<<(8*(varying-1))-1
	var lastSeen [256]int // the place of the last value with each such byte, plus reach+1
	for i := 1; i < len(values); i++ {
		value := values[i]
		top := uint8(value >> topShift)
		back := i + reach + 1 - lastSeen[top]
		lastSeen[top] = i + reach + 1
		offset := uint64(8 * back)
		word, size := near|value&nearMask<<8|(offset>>8<<5|offset&0xff<<8)<<((topShift+8)&63), int(varying)+2
		if back > reach {
			word, size = far|value&farMask<<8, size+1
		}
		binary.LittleEndian.PutUint64(out[written:], word)
		written += size
	}
	return written
}

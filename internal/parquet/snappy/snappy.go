// Package snappy is Snappy's block format, tuned for Parquet pages, where half of a rewrite's time would otherwise go.
// Their elements are a few bytes each, in no order that a processor can guess.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

// The kinds of element, in a tag's low two bits.
const (
	literal   = 0
	shortCopy = 1 // of 4 to 11 bytes, with an offset of 11 bits, of which the low eight follow
	copy16    = 2
	copy32    = 3

	leastShortCopy = 4
	// A literal with this in its tag or more has its length-1 in the next one to four bytes.
	longLiteral = 60
)

var errDamaged = errors.New("the Snappy data is damaged, or not of the declared size")

// Encode overwrites buf.
func Encode(buf, src []byte) []byte {
	size := s2.MaxEncodedLen(len(src))
	return s2.EncodeSnappy(slices.Grow(buf[:0], size)[:size], src)
}

// Decode fills dst exactly.
func Decode(dst, src []byte) error { return DecodeTail(dst, src, 0, nil) }

func appendLiteral(buf, text []byte) []byte {
	switch {
	case len(text) == 0:
		return buf
	case len(text) <= longLiteral:
		buf = append(buf, byte(len(text)-1)<<2)
	default:
		buf = binary.LittleEndian.AppendUint32(append(buf, (longLiteral+3)<<2), uint32(len(text)-1))
	}
	return append(buf, text...)
}

// Package snappy is Snappy's block format, tuned for Parquet pages, where half of a rewrite's time would otherwise go.
// Their elements are a few bytes each, in no order that a processor can guess.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

var errDamaged = errors.New("the Snappy data is damaged, or not of the declared size")

// Encode overwrites buf with a stream of the parts, one after another.
func Encode(buf []byte, parts ...[]byte) []byte {
	buf = appendSize(buf[:0], parts...)
	for _, part := range parts {
		buf = appendEncoded(buf, part)
	}
	return buf
}

func appendSize(buf []byte, parts ...[]byte) []byte {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	return binary.AppendUvarint(buf, uint64(size))
}

// appendEncoded continues a stream. The library starts with the text's size, so that is laid over the stream's last
// bytes, which are then put back.
func appendEncoded(stream, text []byte) []byte {
	if len(text) == 0 {
		return stream
	}
	var kept [binary.MaxVarintLen64]byte
	start, room := len(stream)-binary.PutUvarint(kept[:], uint64(len(text))), s2.MaxEncodedLen(len(text))
	covered := copy(kept[:], stream[start:])
	stream = slices.Grow(stream, room)
	size := len(s2.EncodeSnappy(stream[start:start+room], text))
	copy(stream[start:], kept[:covered])
	return stream[:start+size]
}

// Decode fills dst exactly.
func Decode(dst, src []byte) error { return DecodeTail(dst, src, 0, nil) }

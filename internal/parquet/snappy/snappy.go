// Package snappy implements Snappy's block format, tuned for Parquet pages. Their literals and copies are a few bytes
// each and alternate unpredictably, so a general decoder loses most of its time to branch mispredictions. The package
// can also join and edit streams without recompressing them. Its benchmarks compare each part with klauspost/compress.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

var errDamaged = errors.New("the Snappy data is damaged, or not of the declared size")

// Encode returns one compressed stream of the concatenated parts, reusing buf.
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

// appendEncoded compresses text and appends its elements to stream. The library writes a size header first, so the
// header is written over the stream's last bytes, which are then restored.
func appendEncoded(stream, text []byte) []byte {
	if len(text) == 0 {
		return stream
	}
	var kept [binary.MaxVarintLen64]byte
	start := len(stream) - binary.PutUvarint(kept[:], uint64(len(text)))
	room := s2.MaxEncodedLen(len(text))
	covered := copy(kept[:], stream[start:])
	stream = slices.Grow(stream, room)
	size := len(s2.EncodeSnappy(stream[start:start+room], text))
	copy(stream[start:], kept[:covered])
	return stream[:start+size]
}

// Decode decompresses src into dst, and fails unless the output is exactly len(dst) bytes.
func Decode(dst, src []byte) error { return DecodeTail(dst, src, 0, nil) }

package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
)

// deltaBlocks is how DELTA_BINARY_PACKED groups its values.
type deltaBlocks struct{ values, miniblocks int }

// Small blocks keep the cost of an outlier low, and large ones that of the headers. These are the sizes of parquet-java
// and of Arrow. delta-rs cannot skip rows in a miniblock of more than 64 values.
var (
	smallDeltaBlocks = deltaBlocks{128, 4}
	largeDeltaBlocks = deltaBlocks{256, 4}
)

// valueEncoder holds the reusable buffers for the DELTA and BYTE_STREAM_SPLIT encodings.
type valueEncoder struct {
	encoded           []byte
	deltas            []uint64
	prefixes, lengths []int32
}

// encode returns values in the given encoding, which must support their type. values must not be empty. The result is
// valid until the next call.
func (e *valueEncoder) encode(values *Values, how encoding, blocks deltaBlocks) []byte {
	e.encoded = e.encoded[:0]
	switch {
	case how == encodingByteStreamSplit:
		e.splitByteStreams(values)
	case how == encodingDeltaByteArray:
		e.appendDeltaByteArrays(values, blocks)
	case values.Width == 4:
		appendDeltas(e, View[int32](values.Data), blocks)
	default:
		appendDeltas(e, View[int64](values.Data), blocks)
	}
	return e.encoded
}

func (e *valueEncoder) splitByteStreams(values *Values) {
	count := values.Len()
	width := values.Width
	e.encoded = resize(e.encoded, count*width)
	for position := range width {
		stream := e.encoded[position*count:][:count]
		for i := range stream {
			stream[i] = values.Data[i*width+position]
		}
	}
}

// appendDeltaByteArrays writes the length of the prefix that each value shares with the previous one, then the lengths
// of the suffixes, and then the suffixes.
func (e *valueEncoder) appendDeltaByteArrays(values *Values, blocks deltaBlocks) {
	count := values.Len()
	e.prefixes, e.lengths = resize(e.prefixes, count), resize(e.lengths, count)
	var previous []byte
	for i := range count {
		value := values.At(i)
		shared := 0
		for shared < min(len(value), len(previous)) && value[shared] == previous[shared] {
			shared++
		}
		e.prefixes[i] = int32(shared)
		e.lengths[i] = int32(len(value) - shared)
		previous = value
	}
	appendDeltas(e, e.prefixes, blocks)
	appendDeltas(e, e.lengths, blocks)
	for i, shared := range e.prefixes {
		e.encoded = append(e.encoded, values.At(i)[shared:]...)
	}
}

// appendDeltas writes DELTA_BINARY_PACKED. Differences wrap in the values' own type, since readers reject a width
// beyond it.
func appendDeltas[T int32 | int64](e *valueEncoder, values []T, blocks deltaBlocks) {
	for _, number := range [...]int{blocks.values, blocks.miniblocks, len(values)} {
		e.encoded = binary.AppendUvarint(e.encoded, uint64(number))
	}
	e.encoded = binary.AppendVarint(e.encoded, int64(values[0]))
	e.deltas = resize(e.deltas, blocks.values)
	for start := 1; start < len(values); start += blocks.values {
		block := values[start-1 : min(start+blocks.values, len(values))]
		smallest := block[1] - block[0]
		for i := range block[1:] {
			smallest = min(smallest, block[i+1]-block[i])
		}
		for i := range block[1:] {
			e.deltas[i] = uint64(block[i+1]-block[i]) - uint64(smallest)
		}
		e.encoded = binary.AppendVarint(e.encoded, int64(smallest))
		e.appendMiniblocks(len(block)-1, blocks)
	}
}

// appendMiniblocks packs the first count deltas. The last miniblock is padded, and those after it are only a zero width.
func (e *valueEncoder) appendMiniblocks(count int, blocks deltaBlocks) {
	size := blocks.values / blocks.miniblocks
	padded := (count + size - 1) / size * size
	clear(e.deltas[count:padded])
	widthAt := len(e.encoded)
	e.encoded = append(e.encoded, make([]byte, blocks.miniblocks)...)
	for miniblock := range slices.Chunk(e.deltas[:padded], size) {
		width := bits.Len64(slices.Max(miniblock))
		e.encoded[widthAt] = byte(width)
		widthAt++
		if width > 0 {
			var packed []byte
			e.encoded, packed = extend(e.encoded, size*width/8)
			bitpack.Pack(packed, miniblock, uint(width))
		}
	}
}

package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/laketune/laketune/internal/parquet/snappy"
)

// Codec is how pages are compressed.
type Codec int

// The codecs, numbered as in the format.
const (
	Uncompressed Codec = 0
	Snappy       Codec = 1
	Gzip         Codec = 2
	Brotli       Codec = 4
	LZ4Hadoop    Codec = 5
	Zstd         Codec = 6
	LZ4Raw       Codec = 7
)

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // The options are valid.
	return decoder
})

var errWrongSize = errors.New("its size is not the one declared")

// decompress decodes src into dst, and fails unless the output is exactly len(dst) bytes.
func (c Codec) decompress(dst, src []byte) error {
	if len(dst) == 0 {
		return nil
	}
	switch c {
	case Snappy:
		return snappy.Decode(dst, src)
	case Zstd:
		out, err := zstdDecoder().DecodeAll(src, dst[:0])
		if err == nil && len(out) != len(dst) {
			return errWrongSize
		}
		copy(dst, out)
		return err
	case Gzip:
		reader, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return readExactly(reader, dst)
	case Brotli:
		return readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	case LZ4Hadoop:
		// Old Arrow wrote bare blocks under this number.
		if decompressHadoopLZ4(dst, src) == nil {
			return nil
		}
		return decompressLZ4(dst, src)
	case LZ4Raw:
		return decompressLZ4(dst, src)
	}
	return fmt.Errorf("codec %d is not supported", c)
}

func readExactly(stream io.Reader, dst []byte) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	// Reading to the end is what checks the stream's checksum.
	if _, err := io.ReadFull(stream, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.Join(errWrongSize, err)
	}
	return nil
}

func decompressLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

// decompressHadoopLZ4 decodes Hadoop's framing, in which each frame is its decoded size and one or more blocks.
func decompressHadoopLZ4(dst, src []byte) error {
	for frameLeft := 0; len(dst) > 0; {
		if frameLeft == 0 && len(src) >= 4 {
			frameLeft = int(binary.BigEndian.Uint32(src))
			src = src[4:]
		}
		if len(src) < 4 || frameLeft > len(dst) || int(binary.BigEndian.Uint32(src)) > len(src)-4 {
			return errWrongSize
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		n, err := lz4.UncompressBlock(src[4:end], dst[:frameLeft])
		if err != nil {
			return err
		}
		dst = dst[n:]
		src = src[end:]
		frameLeft -= n
	}
	return nil
}

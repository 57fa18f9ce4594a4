package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/laketune/laketune/internal/parquet/snappy"
)

// Writable reports whether laketune writes this codec. Spark may lack a reader for Brotli, and DuckDB has none for
// Hadoop's LZ4.
func (c Codec) Writable() bool {
	return c == Uncompressed || c == Snappy || c == Gzip || c == Zstd || c == LZ4Raw
}

var (
	zstdEncoders = [...]func() *zstd.Encoder{
		usualEffort: newZstdEncoder(zstd.WithEncoderLevel(zstd.SpeedDefault)),
		moreEffort:  newZstdEncoder(zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(2)),
		highEffort:  newZstdEncoder(zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1)),
		extremeEffort: newZstdEncoder(
			zstd.WithEncoderLevel(zstd.SpeedUltraCompression), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true)),
	}
	gzipLevels  = [...]int{usualEffort: gzip.DefaultCompression, moreEffort: 7, highEffort: gzip.BestCompression}
	gzipWriters [len(gzipLevels)]sync.Pool
	lz4Levels   = [...]lz4.CompressionLevel{moreEffort: lz4.Level1, highEffort: lz4.Level5}
)

// newZstdEncoder entropy-codes blocks in which it finds no repeats too, as the reference library does. Text such as
// base64 has no repeats, yet shrinks by a quarter.
func newZstdEncoder(options ...zstd.EOption) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		options = append(options, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true))
		encoder, _ := zstd.NewWriter(nil, options...) // The options are constant and valid.
		return encoder
	})
}

// compress returns the compressed form of src, reusing buf.
func (c Codec) compress(buf, src []byte, effort Effort) ([]byte, error) {
	switch c {
	case Uncompressed:
		return append(buf[:0], src...), nil
	case Snappy:
		return compressSnappy(buf, src, effort), nil
	case Zstd:
		return zstdEncoders[effort]().EncodeAll(src, buf[:0]), nil
	case Gzip:
		return compressGzip(buf, src, effort)
	case LZ4Raw:
		return compressLZ4(buf, src, effort)
	}
	return nil, fmt.Errorf("codec %d cannot be written", c)
}

func compressSnappy(buf, src []byte, effort Effort) []byte {
	if effort == usualEffort {
		return snappy.Encode(buf, src)
	}
	return s2.EncodeSnappyBetter(buf[:cap(buf)], src)
}

func compressGzip(buf, src []byte, effort Effort) ([]byte, error) {
	writer, pooled := gzipWriters[effort].Get().(*gzip.Writer)
	if !pooled {
		writer, _ = gzip.NewWriterLevel(nil, gzipLevels[effort]) // The levels are valid.
	}
	defer gzipWriters[effort].Put(writer)
	out := bytes.NewBuffer(buf[:0])
	writer.Reset(out)
	_, err := writer.Write(src)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

func compressLZ4(buf, src []byte, effort Effort) (_ []byte, err error) {
	buf = resize(buf, lz4.CompressBlockBound(len(src)))
	var size int
	if effort == usualEffort {
		size, err = lz4.CompressBlock(src, buf, nil)
	} else {
		size, err = lz4.CompressBlockHC(src, buf, lz4Levels[effort], nil, nil)
	}
	return buf[:size], err
}

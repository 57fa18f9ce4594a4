package eventlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	lz4Magic    = "LZ4Block"
	snappyMagic = "\x82SNAPPY\x00"
	// maxBlock is the largest block that lz4-java writes, and far above what any codec of Spark's needs.
	maxBlock = 32 << 20
)

var errBadBlock = errors.New("a compressed block is damaged")

// decompress returns a reader of a file's text. It picks the codec by the first bytes, since downloads get renamed.
func decompress(file io.Reader) (io.ReadCloser, error) {
	in := bufio.NewReaderSize(file, 64<<10)
	head, err := in.Peek(8)
	if err != nil && err != io.EOF {
		return nil, err
	}
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts("\x28\xb5\x2f\xfd"):
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case starts("\x1f\x8b"):
		return gzip.NewReader(in)
	case starts(lz4Magic):
		return io.NopCloser(&blocks{in: in, next: (*blocks).lz4}), nil
	case starts(snappyMagic):
		return io.NopCloser(&blocks{in: in, next: (*blocks).snappy}), nil
	case starts("ZV"):
		return io.NopCloser(&blocks{in: in, next: (*blocks).lzf}), nil
	}
	return io.NopCloser(in), nil
}

// blocks reads the framings of the Java libraries that Spark uses, for which Go has no streaming readers.
type blocks struct {
	in                 *bufio.Reader
	next               func(*blocks) ([]byte, error)
	packed, plain, out []byte
}

func (b *blocks) Read(buf []byte) (n int, err error) {
	for len(b.out) == 0 {
		if _, err = b.in.Peek(1); err != nil {
			return 0, err
		}
		b.out, err = b.next(b)
		if err != nil {
			b.out = nil
			return 0, err
		}
	}
	n = copy(buf, b.out)
	b.out = b.out[n:]
	return n, nil
}

// take returns the next bytes, which are valid until the next call.
func (b *blocks) take(length uint32) ([]byte, error) {
	if length > maxBlock {
		return nil, errBadBlock
	}
	b.packed = slices.Grow(b.packed[:0], int(length))[:length]
	_, err := io.ReadFull(b.in, b.packed)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return b.packed, err
}

func (b *blocks) lz4() ([]byte, error) {
	const stored, seed, checksumBits = 0x10, 0x9747b28c, 1<<28 - 1
	header, err := b.take(21)
	if err != nil {
		return nil, err
	}
	field := binary.LittleEndian.Uint32
	method := header[8] & 0xf0
	packedLength := field(header[9:])
	length := field(header[13:])
	checksum := field(header[17:])
	if string(header[:8]) != lz4Magic || length > maxBlock {
		return nil, errBadBlock
	}
	block, err := b.take(packedLength)
	if err != nil || length == 0 {
		return nil, err
	}
	if method != stored {
		b.plain = slices.Grow(b.plain[:0], int(length))[:length]
		n, err := lz4.UncompressBlock(block, b.plain)
		if err != nil || n != len(b.plain) {
			return nil, errBadBlock
		}
		block = b.plain
	}
	if xxHash32(block, seed)&checksumBits != checksum {
		return nil, errBadBlock
	}
	return block, nil
}

// xxHash32 returns the checksum that lz4-java uses. The lz4 library's own is private, and takes no seed.
func xxHash32(data []byte, seed uint32) uint32 {
	const p1, p2, p3, p4, p5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	word, rotate := binary.LittleEndian.Uint32, bits.RotateLeft32
	length := uint32(len(data))
	hash := seed + p5
	if len(data) >= 16 {
		lanes := [4]uint32{seed + p1 + p2, seed + p2, seed, seed - p1}
		for ; len(data) >= 16; data = data[16:] {
			for i := range lanes {
				lanes[i] = rotate(lanes[i]+binary.LittleEndian.Uint32(data[4*i:])*p2, 13) * p1
			}
		}
		hash = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18)
	}
	hash += length
	for ; len(data) >= 4; data = data[4:] {
		hash = rotate(hash+word(data)*p3, 17) * p4
	}
	for _, last := range data {
		hash = rotate(hash+uint32(last)*p5, 11) * p1
	}
	hash = (hash ^ hash>>15) * p2
	hash = (hash ^ hash>>13) * p3
	return hash ^ hash>>16
}

func (b *blocks) snappy() ([]byte, error) {
	header, err := b.take(4)
	if err != nil {
		return nil, err
	}
	if string(header) == snappyMagic[:4] { // A stream's header, of which there may be several.
		_, err = b.take(12)
		return nil, err
	}
	block, err := b.take(binary.BigEndian.Uint32(header))
	if err != nil {
		return nil, err
	}
	if length, err := snappy.DecodedLen(block); err != nil || length > maxBlock {
		return nil, errBadBlock
	}
	b.plain, err = snappy.Decode(b.plain[:cap(b.plain)], block)
	if err != nil {
		return nil, errBadBlock
	}
	return b.plain, nil
}

func (b *blocks) lzf() ([]byte, error) {
	header, err := b.take(5)
	if err != nil {
		return nil, err
	}
	packedLength := uint32(binary.BigEndian.Uint16(header[3:]))
	switch string(header[:3]) {
	case "ZV\x00":
		return b.take(packedLength)
	case "ZV\x01":
		block, err := b.take(2 + packedLength)
		if err != nil {
			return nil, err
		}
		b.plain = expandLZF(b.plain[:0], block[2:])
		if len(b.plain) == int(binary.BigEndian.Uint16(block)) {
			return b.plain, nil
		}
	}
	return nil, errBadBlock
}

// expandLZF appends a decompressed block to out. It returns nil if the block is damaged.
func expandLZF(out, in []byte) []byte {
	for len(in) > 1 {
		control := int(in[0])
		in = in[1:]
		if control < 32 {
			if control >= len(in) {
				return nil
			}
			out = append(out, in[:control+1]...)
			in = in[control+1:]
			continue
		}
		length := control>>5 + 2
		if length == 9 && len(in) > 1 {
			length += int(in[0])
			in = in[1:]
		}
		from := len(out) - (control&31<<8 | int(in[0])) - 1
		in = in[1:]
		if from < 0 {
			return nil
		}
		for length > 0 { // The copy may overlap what it writes.
			part := min(length, len(out)-from)
			out = append(out, out[from:from+part]...)
			length -= part
		}
	}
	return out
}

package delta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// The constants of Roaring's portable format.
const (
	cookieWithoutRuns = 12346
	cookieWithRuns    = 12347
	// With runs, fewer containers than this have no table of offsets.
	minWithOffsets  = 4
	maxInArray      = 4096
	containerValues = 1 << 16
	// emptyBitmapBytes is a key, a cookie and a count of zero.
	emptyBitmapBytes = 12
)

func decodeBitmap(serialized []byte, rows *roaring64.Bitmap) error {
	check := bitmapCheck{rest: serialized}
	if check.number(4) != vectorMagic || !check.bitmaps() {
		return errors.New("it is not a portable Roaring bitmap")
	}
	count := binary.LittleEndian.AppendUint64(nil, check.filledCount)
	_, err := rows.ReadFrom(io.MultiReader(bytes.NewReader(count), bytes.NewReader(check.filled)))
	return err
}

// bitmapCheck validates the counts and the ordering that the library assumes: with values out of order, it would return
// other rows than Spark does. The library's own validation is unsuitable, since it rejects valid bitmaps that could be
// smaller.
type bitmapCheck struct {
	rest  []byte
	short bool
	// filled holds the non-empty 32-bit bitmaps with their keys. The format allows empty ones, but the library panics
	// on them.
	filled      []byte
	filledCount uint64
}

func (c *bitmapCheck) take(size int) (taken []byte) {
	c.short = c.short || size > len(c.rest)
	if !c.short {
		taken, c.rest = c.rest[:size], c.rest[size:]
	}
	return taken
}

func (c *bitmapCheck) number(size int) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func uint16At(data []byte) int { return int(binary.LittleEndian.Uint16(data)) }

func (c *bitmapCheck) bitmaps() bool {
	var least uint64
	for range c.number(8) {
		start := c.rest
		key := c.number(4)
		if key < least || key > math.MaxInt32 || !c.containers() {
			return false
		}
		if size := len(start) - len(c.rest); size > emptyBitmapBytes {
			c.filled = append(c.filled, start[:size]...)
			c.filledCount = c.filledCount + 1
		}
		least = key + 1
	}
	return !c.short
}

func (c *bitmapCheck) containers() bool {
	var count int
	var areRuns []byte
	switch cookie := c.number(4); {
	case cookie == cookieWithoutRuns:
		count = int(c.number(4))
	case uint16(cookie) == cookieWithRuns:
		count = int(cookie>>16) + 1
		areRuns = c.take((count + 7) / 8)
	default:
		return false
	}
	headers := c.take(4 * count)
	if areRuns == nil || count >= minWithOffsets {
		c.take(4 * count)
	}
	for i := 0; i < count && !c.short; i++ {
		isRuns := areRuns != nil && areRuns[i/8]>>(i%8)&1 == 1
		if i > 0 && uint16At(headers[4*i:]) <= uint16At(headers[4*i-4:]) || !c.container(uint16At(headers[4*i+2:])+1, isRuns) {
			return false
		}
	}
	return !c.short
}

func (c *bitmapCheck) container(cardinality int, isRuns bool) bool {
	found, least := 0, 0
	follows := func(start, length int) bool {
		inOrder := start >= least
		found, least = found+length, start+length
		return inOrder && least <= containerValues
	}
	switch {
	case isRuns:
		for runs := c.take(4 * int(c.number(2))); len(runs) > 0; runs = runs[4:] {
			if !follows(uint16At(runs), uint16At(runs[2:])+1) {
				return false
			}
		}
	case cardinality <= maxInArray:
		for values := c.take(2 * cardinality); len(values) > 0; values = values[2:] {
			if !follows(uint16At(values), 1) {
				return false
			}
		}
	default:
		for words := c.take(containerValues / 8); len(words) > 0; words = words[8:] {
			found += bits.OnesCount64(binary.LittleEndian.Uint64(words))
		}
	}
	return found == cardinality
}

package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// Bounds are the minimum and maximum of some values, as PLAIN bytes without a length prefix. -0.0 sorts before 0.0.
type Bounds struct {
	Min, Max []byte
	// Any is set if there was at least one value.
	Any bool
	// NaN is set if any value was NaN. Engines disagree on how NaN sorts, so Min and Max are then unusable.
	NaN bool
}

// Usable reports whether Min and Max are valid.
func (b *Bounds) Usable() bool { return b.Any && !b.NaN }

// include widens b to cover other. It copies the bytes that it keeps.
func (b *Bounds) include(column *Column, other Bounds) {
	b.NaN = b.NaN || other.NaN
	if !other.Any {
		return
	}
	if !b.Any || column.compareBounds(other.Min, b.Min) < 0 {
		b.Min = append(b.Min[:0], other.Min...)
	}
	if !b.Any || column.compareBounds(other.Max, b.Max) > 0 {
		b.Max = append(b.Max[:0], other.Max...)
	}
	b.Any = true
}

// Compare returns the order of two PLAIN values. It treats integers as signed, since laketune writes no unsigned
// columns.
func (c *Column) Compare(a, b []byte) int {
	switch {
	case c.Type == Int32:
		return compareAs[int32](a, b)
	case c.Type == Int64:
		return compareAs[int64](a, b)
	case c.Type == Float:
		return compareAs[float32](a, b)
	case c.Type == Double:
		return compareAs[float64](a, b)
	case c.Type == Int96:
		return cmp.Compare(Int96Micros(a), Int96Micros(b))
	case c.Type == FixedLenByteArray && c.Logical.Kind == LogicalDecimal && a[0] != b[0]:
		return cmp.Compare(int8(a[0]), int8(b[0]))
	}
	return bytes.Compare(a, b)
}

// compareBounds is Compare, except that it orders the two zeros.
func (c *Column) compareBounds(a, b []byte) int {
	order := c.Compare(a, b)
	if order == 0 && c.isFloating() {
		// Equal numbers can differ only in the sign, which is the top bit of the last byte.
		return cmp.Compare(b[len(b)-1], a[len(a)-1])
	}
	return order
}

func compareAs[T Number](a, b []byte) int { return cmp.Compare(View[T](a)[0], View[T](b)[0]) }

// boundsFinder holds reusable buffers for finding a page's bounds.
type boundsFinder struct {
	used     []bool
	distinct []uint32
	gathered Values
}

// find returns the page's bounds. They may alias the page or the finder's buffers.
func (f *boundsFinder) find(column *Column, page *Page) Bounds {
	if page.Len() == 0 {
		return Bounds{}
	}
	values := &page.Values
	if page.Dictionary != nil {
		values = &f.gathered
		values.Reset(column.Width())
		values.appendIndexed(&page.Dictionary.Values, f.withoutRepeats(page))
	}
	switch column.Type {
	case Int32:
		return numberBounds(vector.Range(View[int32](values.Data)))
	case Int64:
		return numberBounds(vector.Range(View[int64](values.Data)))
	case Float:
		return floatBounds(View[float32](values.Data), View[int32](values.Data))
	case Double:
		return floatBounds(View[float64](values.Data), View[int64](values.Data))
	case ByteArray:
		return byteArrayBounds(values)
	}
	bounds := Bounds{Min: values.At(0), Max: values.At(0), Any: true}
	for i := range values.Len() {
		if value := values.At(i); column.Compare(value, bounds.Min) < 0 {
			bounds.Min = value
		} else if column.Compare(value, bounds.Max) > 0 {
			bounds.Max = value
		}
	}
	return bounds
}

// withoutRepeats returns the page's distinct indices. For numbers with few repeats it returns all the indices, because
// comparing them is cheaper than removing duplicates.
func (f *boundsFinder) withoutRepeats(page *Page) []uint32 {
	size := page.Dictionary.Len()
	if width := page.Dictionary.Width; (width == 4 || width == 8) && size > len(page.Indices)/4 {
		return page.Indices
	}
	f.used = resize(f.used, size)
	f.distinct = f.distinct[:0]
	markUsed(f.used, 0, page.Indices)
	for index, isUsed := range f.used {
		if isUsed {
			f.distinct = append(f.distinct, uint32(index))
		}
	}
	return f.distinct
}

// markUsed sets used[i] for each i in indices, and reports whether all of used[first:] occurred.
func markUsed(used []bool, first int, indices []uint32) (all bool) {
	wanted := reinterpret[byte](used[first:])
	clear(wanted)
	// All entries of a small dictionary often occur early in the page.
	probe := min(len(indices), 16*len(used))
	for _, part := range [...][]uint32{indices[:probe], indices[probe:]} {
		vector.Mark(used, part)
		if bytes.IndexByte(wanted, 0) < 0 {
			return true
		}
	}
	return false
}

func numberBounds[T Number](low, high T) Bounds {
	return Bounds{Min: reinterpret[byte]([]T{low}), Max: reinterpret[byte]([]T{high}), Any: true}
}

// floatBounds returns the bounds of values. bits is the same memory viewed as signed integers.
func floatBounds[T float32 | float64, Bits int32 | int64](values []T, bits []Bits) Bounds {
	low, high := values[0], values[0]
	for _, value := range values {
		switch {
		case value >= low && value <= high:
		case value < low:
			low = value
		case value > high:
			high = value
		default:
			return Bounds{NaN: true}
		}
	}
	if low != 0 && high != 0 {
		return numberBounds(low, high)
	}
	// The comparisons above treat -0.0 and 0.0 as equal. The bits show which signs occur.
	lowestBits, highestBits := vector.Range(bits)
	if low == 0 {
		low = T(math.Copysign(0, float64(lowestBits)))
	}
	if high == 0 {
		high = T(math.Copysign(0, float64(highestBits)))
	}
	return numberBounds(low, high)
}

func (c *Column) isFloating() bool { return c.Type == Float || c.Type == Double }

func countNaNs(column *Column, page *Page) int64 {
	if column.Type == Float {
		return countNaNsAs[float32](page)
	}
	return countNaNsAs[float64](page)
}

func countNaNsAs[T float32 | float64](page *Page) (nans int64) {
	count := func(value T) {
		if math.IsNaN(float64(value)) {
			nans++
		}
	}
	if page.Dictionary == nil {
		for _, value := range View[T](page.Values.plain()) {
			count(value)
		}
		return nans
	}
	entries := View[T](page.Dictionary.plain())
	for _, index := range page.Indices {
		count(entries[index])
	}
	return nans
}

func byteArrayBounds(values *Values) Bounds {
	bounds := Bounds{Min: values.At(0), Max: values.At(0), Any: true}
	low, high := leadingWord(bounds.Min), leadingWord(bounds.Max)
	for i := 0; ; i++ {
		i += skipBetween(values.Data, values.Offsets[i:], low, high)
		if i == values.Len() {
			return bounds
		}
		if value := values.At(i); bytes.Compare(value, bounds.Min) < 0 {
			bounds.Min = value
			low = leadingWord(value)
		} else if bytes.Compare(value, bounds.Max) > 0 {
			bounds.Max = value
			high = leadingWord(value)
		}
	}
}

// skipBetween counts the leading values whose first eight bytes alone put them strictly between the bounds.
func skipBetween(data []byte, offsets []uint32, low, high uint64) int {
	for i, end := range offsets[1:] {
		start := int(offsets[i]) + lengthPrefix
		if start+8 > len(data) {
			return i
		}
		word := binary.BigEndian.Uint64(data[start:start+8]) &^ (math.MaxUint64 >> (8 * uint(int(end)-start)))
		if word <= low || word >= high {
			return i
		}
	}
	return len(offsets) - 1
}

func leadingWord(value []byte) uint64 {
	var word [8]byte
	copy(word[:], value)
	return binary.BigEndian.Uint64(word[:])
}

// TellingBytes returns how many bytes of long bounds to keep: their common prefix plus 16, up to 256. That is enough to
// distinguish them from the bounds of neighbouring files.
func (b Bounds) TellingBytes() int {
	const after, maxBytes = 16, 256
	shared := 0
	for shared < min(len(b.Min), len(b.Max), maxBytes-after) && b.Min[shared] == b.Max[shared] {
		shared++
	}
	return shared + after
}

// shortened returns a copy of the bounds for a footer. Long values are truncated to looser bounds, and valid UTF-8
// stays valid.
func (b Bounds) shortened(column *Column) Bounds {
	if column.isFloating() && b.Any {
		return b.coveringBothZeros()
	}
	const usualBytes = 64
	boundBytes := max(usualBytes, b.TellingBytes())
	if column.Type == ByteArray && len(b.Min) > boundBytes {
		cut := boundBytes
		for cut > 0 && !utf8.RuneStart(b.Min[cut]) {
			cut--
		}
		b.Min = b.Min[:cut]
	}
	b.Min = bytes.Clone(b.Min)
	if column.Type == ByteArray && len(b.Max) > boundBytes {
		for cut := boundBytes; cut > 0; cut-- {
			if last := b.Max[cut-1]; utf8.RuneStart(b.Max[cut]) && last != 0x7f && last != 0xbf && last != 0xff {
				b.Max = append(bytes.Clone(b.Max[:cut-1]), last+1)
				return b
			}
		}
	}
	b.Max = bytes.Clone(b.Max)
	return b
}

// coveringBothZeros returns a copy of floating-point bounds in which a zero minimum is -0.0 and a zero maximum is 0.0,
// as Parquet asks of a footer.
func (b Bounds) coveringBothZeros() Bounds {
	const signBit = 0x80
	b.Min, b.Max = bytes.Clone(b.Min), bytes.Clone(b.Max)
	last := len(b.Min) - 1
	isZero := func(value []byte) bool {
		return value[last]&^signBit == 0 && bytes.Count(value[:last], []byte{0}) == last
	}
	if isZero(b.Min) {
		b.Min[last] = signBit
	}
	if isZero(b.Max) {
		b.Max[last] = 0
	}
	return b
}

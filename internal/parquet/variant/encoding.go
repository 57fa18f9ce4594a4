package variant

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

var errMalformed = errors.New("a shredded variant is malformed")

// A value's first byte has its basic type in the low two bits.
const (
	basicShortString = 1
	basicObject      = 2
	basicArray       = 3
)

// The first bytes of primitive values.
const (
	tagNull = iota << 2
	tagTrue
	tagFalse
	tagInt8
	tagInt16
	tagInt32
	tagInt64
	tagDouble
	tagDecimal4
	tagDecimal8
	tagDecimal16
	tagDate
	tagTimestamp
	tagTimestampNTZ
	tagFloat
	tagBinary
	tagString
	tagTime
	tagTimestampNanos
	tagTimestampNanosNTZ
	tagUUID
)

type encoder func(out, value []byte) []byte

// primitiveEncoder returns the variant encoder for a leaf's values, or nil if shredding does not allow its type.
func primitiveEncoder(node *parquet.Node) encoder {
	logical := node.Logical
	switch physical, plain := node.Type, logical.Kind == parquet.LogicalNone; {
	case physical == parquet.Boolean:
		return func(out, value []byte) []byte { return append(out, tagFalse-value[0]<<2) }
	case logical.Kind == parquet.LogicalDecimal:
		return func(out, value []byte) []byte { return appendDecimal(out, value, physical, byte(logical.Scale)) }
	case (physical == parquet.Int32 || physical == parquet.Int64) &&
		(plain || logical.Kind == parquet.LogicalInteger && !logical.Unsigned):
		return appendInteger
	case physical == parquet.ByteArray && logical.Kind == parquet.LogicalString:
		return appendString
	case physical == parquet.ByteArray && plain:
		return func(out, value []byte) []byte { return appendSized(out, tagBinary, value) }
	}
	if tag, ok := fixedTag(node); ok {
		return func(out, value []byte) []byte { return append(append(out, tag), value...) }
	}
	return nil
}

// CanCopy reports whether a leaf of a shredded variant has a type that shredding allows and that a Writer can store.
func CanCopy(leaf *parquet.Node) bool {
	isLooseDecimal := leaf.Type == parquet.ByteArray && leaf.Logical.Kind == parquet.LogicalDecimal
	return primitiveEncoder(leaf) != nil && !isLooseDecimal
}

// fixedTag returns the variant tag of a type whose PLAIN bytes are also its variant bytes, and false for other types.
func fixedTag(node *parquet.Node) (byte, bool) {
	type stored struct {
		physical parquet.PhysicalType
		logical  parquet.Logical
	}
	timestamp := func(unit parquet.TimeUnit, utc bool) stored {
		return stored{parquet.Int64, parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: unit, UTC: utc}}
	}
	if node.Type == parquet.FixedLenByteArray {
		return tagUUID, node.Length == 16 && node.Logical.Kind == parquet.LogicalUUID
	}
	tag, ok := map[stored]byte{
		{physical: parquet.Float}:                                                         tagFloat,
		{physical: parquet.Double}:                                                        tagDouble,
		{parquet.Int32, parquet.Logical{Kind: parquet.LogicalDate}}:                       tagDate,
		{parquet.Int64, parquet.Logical{Kind: parquet.LogicalTime, Unit: parquet.Micros}}: tagTime,
		timestamp(parquet.Micros, true):                                                   tagTimestamp,
		timestamp(parquet.Micros, false):                                                  tagTimestampNTZ,
		timestamp(parquet.Nanos, true):                                                    tagTimestampNanos,
		timestamp(parquet.Nanos, false):                                                   tagTimestampNanosNTZ,
	}[stored{node.Type, node.Logical}]
	return tag, ok
}

// appendInteger appends an integer in the narrowest width, as Spark does when it reads a shredded value.
func appendInteger(out, value []byte) []byte {
	number := parquet.Integer(value)
	switch number {
	case int64(int8(number)):
		return append(out, tagInt8, value[0])
	case int64(int16(number)):
		return append(append(out, tagInt16), value[:2]...)
	case int64(int32(number)):
		return append(append(out, tagInt32), value[:4]...)
	}
	return append(append(out, tagInt64), value...)
}

func appendDecimal(out, value []byte, physical parquet.PhysicalType, scale byte) []byte {
	if physical == parquet.Int32 {
		return append(append(out, tagDecimal4, scale), value...)
	}
	if physical == parquet.Int64 {
		return append(append(out, tagDecimal8, scale), value...)
	}
	var wide [16]byte
	parquet.ResizeDecimal(wide[:], value)
	slices.Reverse(wide[:])
	return append(append(out, tagDecimal16, scale), wide[:]...)
}

func appendString(out, value []byte) []byte {
	if len(value) < 64 {
		return append(append(out, byte(len(value))<<2|basicShortString), value...)
	}
	return appendSized(out, tagString, value)
}

func appendSized(out []byte, tag byte, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(append(out, tag), uint32(len(value))), value...)
}

// member is a field of an object or, without name and id, an element of an array.
type member struct {
	name  []byte
	id    int
	value []byte
}

func appendContainer(out []byte, basic byte, members []member) []byte {
	var total, highestID int
	for _, member := range members {
		total += len(member.value)
		highestID = max(highestID, member.id)
	}
	offsetSize := sizeFor(total)
	idSize := 0
	countSize := 1
	large := 0
	if len(members) > 255 {
		countSize = 4
		large = 1
	}
	header := int(basic) | (offsetSize-1)<<2 | large<<4
	if basic == basicObject {
		slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
		idSize = sizeFor(highestID)
		header = int(basic) | (offsetSize-1)<<2 | (idSize-1)<<4 | large<<6
	}
	out = appendUnsigned(append(out, byte(header)), len(members), countSize)
	for _, member := range members {
		out = appendUnsigned(out, member.id, idSize)
	}
	offset := 0
	for _, member := range members {
		out = appendUnsigned(out, offset, offsetSize)
		offset += len(member.value)
	}
	out = appendUnsigned(out, total, offsetSize)
	for _, member := range members {
		out = append(out, member.value...)
	}
	return out
}

func sizeFor(value int) int { return max(1, (bits.Len(uint(value))+7)/8) }

func appendUnsigned(out []byte, value, size int) []byte {
	return binary.LittleEndian.AppendUint32(out, uint32(value))[:len(out)+size]
}

// cutUnsigned reads count numbers of size bytes each, and returns the remaining data. It returns nil if data is too
// short.
func cutUnsigned(data []byte, count, size int) (numbers []int, rest []byte) {
	if count*size > len(data) {
		return nil, nil
	}
	numbers = make([]int, count)
	for i := range numbers {
		var word [4]byte
		copy(word[:], data[i*size:(i+1)*size])
		numbers[i] = int(binary.LittleEndian.Uint32(word[:]))
	}
	return numbers, data[count*size:]
}

// decodeNames reads a variant's metadata, in which a name's position is its id.
func decodeNames(metadata []byte) ([][]byte, error) {
	if len(metadata) == 0 || metadata[0]&0x0f != 1 {
		return nil, errMalformed
	}
	size := int(metadata[0]>>6) + 1
	count, rest := cutUnsigned(metadata[1:], 1, size)
	if count == nil {
		return nil, errMalformed
	}
	offsets, text := cutUnsigned(rest, count[0]+1, size)
	if offsets == nil || !slices.IsSorted(offsets) || offsets[count[0]] > len(text) {
		return nil, errMalformed
	}
	names := make([][]byte, count[0])
	for i := range names {
		names[i] = text[offsets[i]:offsets[i+1]]
	}
	return names, nil
}

func decodeObject(value []byte, names [][]byte) ([]member, error) {
	if len(value) == 0 || value[0]&3 != basicObject {
		return nil, errMalformed
	}
	header := int(value[0])
	count, rest := cutUnsigned(value[1:], 1, 1+3*(header>>6&1))
	if count == nil {
		return nil, errMalformed
	}
	ids, rest := cutUnsigned(rest, count[0], header>>4&3+1)
	offsets, data := cutUnsigned(rest, count[0]+1, header>>2&3+1)
	// The values may lie in any order, so each ends where the nearest later one starts.
	starts := slices.Sorted(slices.Values(offsets))
	if offsets == nil || starts[len(starts)-1] > len(data) {
		return nil, errMalformed
	}
	members := make([]member, len(ids))
	for i, id := range ids {
		next, _ := slices.BinarySearch(starts, offsets[i]+1)
		if id >= len(names) || next == len(starts) {
			return nil, errMalformed
		}
		members[i] = member{names[id], id, data[offsets[i]:starts[next]]}
	}
	return members, nil
}

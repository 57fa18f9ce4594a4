// Package thrift reads and writes the compact protocol, as far as Parquet's footers and page headers use it. It uses no
// reflection or allocation, because a compaction decodes a footer for every tiny file. Reading field by field also
// shows whether an optional field, such as a null count, is absent or zero.
package thrift

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// Type is a value's wire type.
type Type uint8

// The wire types.
const (
	stop Type = iota
	boolTrue
	boolFalse
	i8
	i16
	I32
	I64
	double
	Binary
	list
	set
	mapping
	Struct
	uuid

	Bool = boolTrue
)

const maxDepth = 32

var errMalformed = errors.New("malformed thrift")

// Reader decodes one message. After the first error every read returns a zero value, so callers check Err once.
type Reader struct {
	data  []byte
	pos   int
	next  Type // of the value about to be read
	depth int
	err   error
}

// NewReader returns a reader for a message that is a struct.
func NewReader(data []byte) Reader { return Reader{data: data, next: Struct} }

// Err returns the first error. It is io.ErrUnexpectedEOF if the data ended before the message did.
func (r *Reader) Err() error { return r.err }

// Offset returns the number of bytes read.
func (r *Reader) Offset() int { return r.pos }

// Require marks the message as malformed if condition is false.
func (r *Reader) Require(condition bool) {
	if !condition {
		r.fail(errMalformed)
	}
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *Reader) byte() byte {
	if r.pos >= len(r.data) {
		r.fail(io.ErrUnexpectedEOF)
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.pos) {
		r.fail(io.ErrUnexpectedEOF)
		return nil
	}
	r.pos += int(n)
	return r.data[r.pos-int(n) : r.pos : r.pos]
}

func (r *Reader) uvarint() uint64 {
	if pos := r.pos; pos < len(r.data) && r.data[pos] < 0x80 {
		r.pos++
		return uint64(r.data[pos])
	}
	value, n := binary.Uvarint(r.data[r.pos:])
	switch {
	case n == 0:
		r.fail(io.ErrUnexpectedEOF)
	case n < 0:
		r.fail(errMalformed)
	default:
		r.pos += n
	}
	return value
}

func (r *Reader) varint() int64 {
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Holds reports whether the value about to be read has this type. Some writers use the id of a newer field for one of
// their own.
func (r *Reader) Holds(kind Type) bool { return r.next == kind }

// Int reads an integer of any width.
func (r *Reader) Int() int64 {
	switch r.next {
	case i8:
		return int64(int8(r.byte()))
	case i16, I32, I64:
		return r.varint()
	}
	r.fail(errMalformed)
	return 0
}

// Count reads a size or a count, which is never negative and fits 32 bits.
func (r *Reader) Count() int {
	value := r.Int()
	if value < 0 || value > math.MaxInt32 {
		r.fail(errMalformed)
		return 0
	}
	return int(value)
}

// Bool reads a boolean field.
func (r *Reader) Bool() bool { return r.next == boolTrue }

// Bytes reads a string or binary value, which points into the message.
func (r *Reader) Bytes() []byte {
	if r.next != Binary {
		r.fail(errMalformed)
	}
	return r.take(r.uvarint())
}

// Fields reads a struct, yielding each field's id. A field that the loop's body does not read is skipped.
func (r *Reader) Fields(yield func(id int) bool) {
	r.Require(r.next == Struct)
	r.enter()
	for id := 0; ; {
		header := r.byte()
		r.next = Type(header & 15)
		if r.next == stop {
			break
		}
		if delta := int(header >> 4); delta != 0 {
			id += delta
		} else {
			id = int(r.varint())
		}
		start := r.pos
		if !yield(id) {
			break
		}
		if r.pos == start {
			r.Skip()
		}
	}
	r.depth--
}

// Elements reads a list, yielding each element's index and the list's length. Unread elements are skipped.
func (r *Reader) Elements(yield func(index, length int) bool) {
	r.Require(r.next == list || r.next == set)
	kind, length := r.enterList()
	for i := 0; i < length && r.err == nil; i++ {
		r.next = kind
		start := r.pos
		if !yield(i, length) {
			break
		}
		if r.pos == start {
			r.skipElement(r.next)
		}
	}
	r.depth--
}

func (r *Reader) enter() {
	r.depth++
	r.Require(r.depth <= maxDepth)
}

func (r *Reader) enterList() (kind Type, length int) {
	r.enter()
	header := r.byte()
	count := uint64(header >> 4)
	if count == 15 {
		count = r.uvarint()
	}
	if count > uint64(len(r.data)-r.pos) {
		r.fail(io.ErrUnexpectedEOF)
		return stop, 0
	}
	return Type(header & 15), int(count)
}

// Skip skips the next value. Most of a footer is skipped, so it avoids the cost of the iterators.
func (r *Reader) Skip() {
	switch r.next {
	case boolTrue, boolFalse:
	case i16, I32, I64:
		r.uvarint()
	case i8:
		r.byte()
	case double:
		r.take(8)
	case uuid:
		r.take(16)
	case Binary:
		r.take(r.uvarint())
	case list, set:
		kind, length := r.enterList()
		for ; length > 0 && r.err == nil; length-- {
			r.skipElement(kind)
		}
		r.depth--
	case Struct:
		r.skipStruct()
	case mapping:
		r.skipMap()
	default:
		r.fail(errMalformed)
	}
}

// skipElement differs from Skip in that a boolean in a container takes a byte.
func (r *Reader) skipElement(kind Type) {
	r.next = kind
	if kind == boolTrue || kind == boolFalse {
		r.next = i8
	}
	r.Skip()
}

func (r *Reader) skipStruct() {
	r.enter()
	for header := r.byte(); Type(header&15) != stop; header = r.byte() {
		if header>>4 == 0 {
			r.uvarint()
		}
		r.next = Type(header & 15)
		r.Skip()
	}
	r.depth--
}

func (r *Reader) skipMap() {
	r.enter()
	if length := r.uvarint(); length > 0 {
		kinds := r.byte()
		for ; length > 0 && r.err == nil; length-- {
			r.skipElement(Type(kinds >> 4))
			r.skipElement(Type(kinds & 15))
		}
	}
	r.depth--
}

package thrift

import "encoding/binary"

// Element is the id to pass for a value that is not a field: a list's element, or the message itself.
const Element = 0

// Writer appends a message to Data. Fields must come in rising order of id.
type Writer struct {
	Data   []byte
	lastID int
}

func (w *Writer) header(id int, kind Type) {
	if id == Element {
		return
	}
	if delta := id - w.lastID; delta <= 15 {
		w.Data = append(w.Data, byte(delta<<4)|byte(kind))
	} else {
		w.Data = binary.AppendVarint(append(w.Data, byte(kind)), int64(id))
	}
	w.lastID = id
}

// Bool writes a boolean.
func (w *Writer) Bool(id int, value bool) {
	kind := boolFalse
	if value {
		kind = boolTrue
	}
	if id == Element {
		w.Data = append(w.Data, byte(kind))
	}
	w.header(id, kind)
}

// I8 writes a byte.
func (w *Writer) I8(id, value int) {
	w.header(id, i8)
	w.Data = append(w.Data, byte(value))
}

// I32 writes a 32-bit integer or an enum.
func (w *Writer) I32(id, value int) {
	w.header(id, I32)
	w.Data = binary.AppendVarint(w.Data, int64(int32(value)))
}

// I64 writes a 64-bit integer.
func (w *Writer) I64(id int, value int64) {
	w.header(id, I64)
	w.Data = binary.AppendVarint(w.Data, value)
}

// Bytes writes a string or binary value.
func (w *Writer) Bytes(id int, value []byte) {
	w.header(id, Binary)
	w.Data = append(binary.AppendUvarint(w.Data, uint64(len(value))), value...)
}

// List starts a list; the caller then writes length elements.
func (w *Writer) List(id int, of Type, length int) {
	w.header(id, list)
	w.Data = append(w.Data, byte(min(length, 15)<<4)|byte(of))
	if length >= 15 {
		w.Data = binary.AppendUvarint(w.Data, uint64(length))
	}
}

// Struct writes a struct, calling fields to write its content. A nil function writes an empty struct.
func (w *Writer) Struct(id int, fields func()) {
	w.header(id, Struct)
	outer := w.lastID
	w.lastID = 0
	if fields != nil {
		fields()
	}
	w.Data = append(w.Data, byte(stop))
	w.lastID = outer
}

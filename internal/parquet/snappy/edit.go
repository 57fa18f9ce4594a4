package snappy

import (
	"encoding/binary"
	"slices"
	"sort"
)

// After a few edits to its output, most of a stream stays valid. Only the copies that reach back over an edit need
// correcting, which is faster than recompressing.

// Edit replaces the bytes [From, To) of a stream's output with Text. The range may be empty.
type Edit struct {
	From, To int
	Text     []byte
}

// stretch is the unchanged output between two edits: where it ends, and how far earlier edits have moved it.
type stretch struct{ end, shift int32 }

// The editor indexes stretches by blocks of 64 output bytes.
const stretchBlockBits = 6

// editor holds the reusable buffers for editing a stream.
type editor struct {
	// stretches has the stretch before each edit, and the one after the last edit. byBlock has the stretch in which
	// each block starts, or the zero stretch if the block starts in replaced bytes.
	stretches, byBlock []stretch
	patched            []byte
}

// AddEdited appends a stream with edits applied. stream must be valid, decoded must be its output, and the edits must
// be in ascending order.
func (s *Splicer) AddEdited(stream, decoded []byte, edits []Edit) {
	if len(edits) == 0 {
		_, start := binary.Uvarint(stream)
		s.elements = append(s.elements, stream[start:]...)
		s.size += len(decoded)
		return
	}
	e := &s.editor
	e.indexStretches(len(decoded), edits)
	e.patched = append(e.patched[:0], stream...)
	_, read := binary.Uvarint(stream)
	var rest element // the unconsumed part of the current element
	written := 0
	for i, current := range e.stretches {
		for written < int(current.end) {
			if rest.length == 0 {
				from := read
				read, written = e.shiftCopies(stream, read, written, current)
				s.elements = append(s.elements, e.patched[from:read]...)
				if written == int(current.end) {
					break
				}
				rest = parseElement(stream[read:])
				read += rest.size
			}
			length := min(rest.length, int(current.end)-written)
			s.elements, length = e.appendPart(s.elements, decoded[written:written+length], written, rest.offset, current, edits)
			written += length
			rest.length -= length
		}
		if i == len(edits) {
			break
		}
		for s.elements = appendLiteral(s.elements, edits[i].Text); written < edits[i].To; {
			if rest.length == 0 {
				rest = parseElement(stream[read:])
				read += rest.size
			}
			length := min(rest.length, edits[i].To-written)
			written += length
			rest.length -= length
		}
	}
	s.size += len(decoded) + int(e.stretches[len(edits)].shift)
}

// appendPart appends an element that produces text, and returns how many bytes of text it covers. A copy is cut short
// where its source meets an edit, and becomes a literal if its source was replaced.
func (e *editor) appendPart(buf, text []byte, at, offset int, current stretch, edits []Edit) (_ []byte, length int) {
	if offset == 0 {
		return appendLiteral(buf, text), len(text)
	}
	from := at - offset
	i := sort.Search(len(edits), func(i int) bool { return edits[i].To > from })
	if i < len(edits) && edits[i].From <= from {
		length = min(len(text), edits[i].To-from)
		return appendLiteral(buf, text[:length]), length
	}
	source := e.stretches[i]
	length = min(len(text), int(source.end)-from)
	return appendCopy(buf, length, offset+int(current.shift-source.shift)), length
}

// indexStretches fills in e.stretches and e.byBlock for an output of the given size.
func (e *editor) indexStretches(size int, edits []Edit) {
	e.stretches = e.stretches[:0]
	e.byBlock = slices.Grow(e.byBlock[:0], size>>stretchBlockBits+1)
	cover := func(end int, by stretch) {
		for len(e.byBlock)<<stretchBlockBits < end {
			e.byBlock = append(e.byBlock, by)
		}
	}
	var shift int32
	for _, edit := range edits {
		e.stretches = append(e.stretches, stretch{int32(edit.From), shift})
		cover(edit.From, stretch{int32(edit.From), shift})
		cover(edit.To, stretch{})
		shift += int32(len(edit.Text) - (edit.To - edit.From))
	}
	e.stretches = append(e.stretches, stretch{int32(size), shift})
	cover(size, stretch{int32(size), shift})
}

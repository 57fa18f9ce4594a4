package snappy

import (
	"encoding/binary"
	"slices"
	"sort"
)

// A stream still serves after a few edits to its output, once the copies that reach back over them have been
// corrected. That is far quicker than a new search.

// Edit replaces a range of a stream's output, which may be empty, by a text.
type Edit struct {
	From, To int
	Text     []byte
}

// stretch is the output from one edit up to the next, and how far those before it have moved it.
type stretch struct{ end, shift int32 }

// editor notes the stretch in which each block of 64 bytes starts.
const stretchBlockBits = 6

// editor owns the memory for editing a stream.
type editor struct {
	// stretches has one before each edit, and the last. In byBlock, what an edit replaces has one that ends at zero.
	stretches, byBlock []stretch
	patched            []byte
}

// AddEdited takes a valid stream, what it decodes to, and edits in order.
func (s *Splicer) AddEdited(stream, decoded []byte, edits []Edit) {
	if len(edits) == 0 {
		_, start := binary.Uvarint(stream)
		s.elements, s.size = append(s.elements, stream[start:]...), s.size+len(decoded)
		return
	}
	e := &s.editor
	e.survey(len(decoded), edits)
	e.patched = append(e.patched[:0], stream...)
	_, read := binary.Uvarint(stream)
	var rest element // of one that is taken in parts
	written := 0
	for i, current := range e.stretches {
		for written < int(current.end) {
			if rest.length == 0 {
				from := read
				read, written = e.shiftCopies(stream, read, written, current)
				if s.elements = append(s.elements, e.patched[from:read]...); written == int(current.end) {
					break
				}
				rest = parseElement(stream[read:])
				read += rest.size
			}
			length := min(rest.length, int(current.end)-written)
			s.elements, length = e.appendPart(s.elements, decoded[written:written+length], written, rest.offset, current, edits)
			written, rest.length = written+length, rest.length-length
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
			written, rest.length = written+length, rest.length-length
		}
	}
	s.size += len(decoded) + int(e.stretches[len(edits)].shift)
}

// appendPart spells the text of a literal or a copy, or as much as has its source on one side of every edit.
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

func (e *editor) survey(size int, edits []Edit) {
	e.stretches, e.byBlock = e.stretches[:0], slices.Grow(e.byBlock[:0], size>>stretchBlockBits+1)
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

package snappy

import (
	"encoding/binary"
	"slices"
)

// A stream's copies refer only backwards and by distance, so streams can be joined end to end. That lets small pages
// become one large page without being compressed again, once the levels at the front of each are cut off.

// Tail describes the part of a stream that produces the output after some leading sections.
type Tail struct {
	// Size is the length of that output, or zero if it is unknown.
	Size int
	// patches are the elements that must be replaced, because they produce or copy from the leading sections.
	patches []patch
}

// patch replaces a range of the stream by a literal of a range of the output.
type patch struct{ read, readEnd, written, writtenEnd int }

// Splicer builds the values of a page from tails and from text that it compresses.
type Splicer struct {
	elements []byte
	size     int
	editor   editor
}

// Add appends the tail of a stream. decoded is the stream's whole output.
func (s *Splicer) Add(tail *Tail, stream, decoded []byte) {
	read := 0
	for _, patch := range tail.patches {
		s.elements = appendLiteral(append(s.elements, stream[read:patch.read]...), decoded[patch.written:patch.writtenEnd])
		read = patch.readEnd
	}
	s.elements = append(s.elements, stream[read:]...)
	s.size += tail.Size
}

// AddText compresses text and appends it.
func (s *Splicer) AddText(text []byte) {
	start := len(s.elements)
	s.elements = appendSize(s.elements, text)
	sizeEnd := len(s.elements)
	s.elements = slices.Delete(appendEncoded(s.elements, text), start, sizeEnd)
	s.size += len(text)
}

// Sizes returns the uncompressed and compressed sizes of what has been added since the last Encode.
func (s *Splicer) Sizes() (plain, compressed int) { return s.size, len(s.elements) }

// Encode returns one stream of levels, everything added so far, and rest, in that order. It reuses buf and empties s.
func (s *Splicer) Encode(buf, levels, rest []byte) []byte {
	buf = appendEncoded(binary.AppendUvarint(buf[:0], uint64(len(levels)+s.size+len(rest))), levels)
	buf = append(buf, s.elements...)
	s.elements = s.elements[:0]
	s.size = 0
	return appendEncoded(buf, rest)
}

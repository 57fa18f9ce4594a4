package snappy

import (
	"encoding/binary"
	"slices"
)

// A stream's copies refer only backwards and by distance, so streams can be joined end to end. That lets small pages
// become one large page without being compressed again, once the levels at the front of each are cut off.

// Tail is how a stream gives the part of its output that follows some leading sections.
type Tail struct {
	// Size is that of the part. It is zero if nothing is known.
	Size int
	// patches are the elements that cannot stay, because they give or copy from those sections.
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

// Add takes a tail of a stream and of what that decodes to.
func (s *Splicer) Add(tail *Tail, stream, decoded []byte) {
	read := 0
	for _, patch := range tail.patches {
		s.elements = appendLiteral(append(s.elements, stream[read:patch.read]...), decoded[patch.written:patch.writtenEnd])
		read = patch.readEnd
	}
	s.elements, s.size = append(s.elements, stream[read:]...), s.size+tail.Size
}

// AddText compresses values that have no stream.
func (s *Splicer) AddText(text []byte) {
	start := len(s.elements)
	s.elements = appendSize(s.elements, text)
	sizeEnd := len(s.elements)
	s.elements, s.size = slices.Delete(appendEncoded(s.elements, text), start, sizeEnd), s.size+len(text)
}

// Sizes gives the bytes that have been added since the last Encode, and what they are compressed to.
func (s *Splicer) Sizes() (plain, compressed int) { return s.size, len(s.elements) }

// Encode overwrites buf with a stream of a page's levels, what has been added, and the values that follow that.
func (s *Splicer) Encode(buf, levels, rest []byte) []byte {
	buf = appendEncoded(binary.AppendUvarint(buf[:0], uint64(len(levels)+s.size+len(rest))), levels)
	buf = append(buf, s.elements...)
	s.elements, s.size = s.elements[:0], 0
	return appendEncoded(buf, rest)
}

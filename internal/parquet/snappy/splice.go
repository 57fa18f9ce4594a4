package snappy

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

// Splicer builds a stream from tails, and compresses whatever lies between them.
type Splicer struct {
	elements []byte
	pieces   []piece
	editor   editor
}

// piece is a tail: where it lies among the values, and where its elements end.
type piece struct{ from, to, elementsEnd int }

// Add takes a tail of a stream and of what that decodes to. It starts at a given place among the values.
func (s *Splicer) Add(at int, tail *Tail, stream, decoded []byte) {
	read := 0
	for _, patch := range tail.patches {
		s.elements = appendLiteral(append(s.elements, stream[read:patch.read]...), decoded[patch.written:patch.writtenEnd])
		read = patch.readEnd
	}
	s.elements = append(s.elements, stream[read:]...)
	s.pieces = append(s.pieces, piece{at, at + tail.Size, len(s.elements)})
}

// Empty reports whether no tail has been added since the last Encode.
func (s *Splicer) Empty() bool { return len(s.pieces) == 0 }

// Encode overwrites buf with a stream of a page's levels and values.
func (s *Splicer) Encode(buf, levels, values []byte) []byte {
	buf = appendEncoded(appendSize(buf[:0], levels, values), levels)
	done, elements := 0, 0
	for _, piece := range s.pieces {
		buf = append(appendEncoded(buf, values[done:piece.from]), s.elements[elements:piece.elementsEnd]...)
		done, elements = piece.to, piece.elementsEnd
	}
	s.elements, s.pieces = s.elements[:0], s.pieces[:0]
	return appendEncoded(buf, values[done:])
}

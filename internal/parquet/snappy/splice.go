package snappy

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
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

// Splicer builds a stream from tails, and compresses whatever lies between them.
type Splicer struct {
	elements []byte
	pieces   []piece
	scratch  []byte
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

// Encode overwrites buf with a stream of a body, in which the values start at a given place.
func (s *Splicer) Encode(buf, body []byte, valuesAt int) []byte {
	buf = binary.AppendUvarint(slices.Grow(buf[:0], s2.MaxEncodedLen(len(body))), uint64(len(body)))
	done, elements := 0, 0
	for _, piece := range s.pieces {
		buf = append(s.appendEncoded(buf, body[done:valuesAt+piece.from]), s.elements[elements:piece.elementsEnd]...)
		done, elements = valuesAt+piece.to, piece.elementsEnd
	}
	s.elements, s.pieces = s.elements[:0], s.pieces[:0]
	return s.appendEncoded(buf, body[done:])
}

func (s *Splicer) appendEncoded(buf, text []byte) []byte {
	s.scratch = Encode(s.scratch, text)
	_, header := binary.Uvarint(s.scratch)
	return append(buf, s.scratch[header:]...)
}

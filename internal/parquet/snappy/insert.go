package snappy

import (
	"encoding/binary"
	"slices"
	"sort"
)

// A page of mostly distinct values is its dictionary with a few repeats put in. The dictionary's stream gives such a
// page once the copies that reach back over a repeat have been lengthened, which is far quicker than a new search.

// Insertion puts a text before a place in a stream's output.
type Insertion struct {
	At   int
	Text []byte
}

// stretch is the output up to an insertion, and how far the insertions before it have moved it.
type stretch struct{ end, shift uint32 }

// inserter notes the stretch in which each block of 64 bytes starts.
const stretchBlockBits = 6

// inserter owns the memory for rewriting a stream.
type inserter struct {
	stretches, byBlock []stretch
	patched            []byte
}

// AddWith takes all of a valid stream and of what it decodes to, with insertions in order. Together they start at a
// given place among the values.
func (s *Splicer) AddWith(at int, stream, decoded []byte, insertions []Insertion) {
	in := &s.inserter
	in.survey(len(decoded), insertions)
	in.patched = append(in.patched[:0], stream...)
	_, read := binary.Uvarint(stream)
	var rest element // of one that is taken in parts
	written := 0
	for i, current := range in.stretches {
		for written < int(current.end) {
			if rest.length == 0 {
				from := read
				read, written = in.shiftCopies(stream, read, written, current)
				if s.elements = append(s.elements, in.patched[from:read]...); written == int(current.end) {
					break
				}
				rest = parseElement(stream[read:])
				read += rest.size
			}
			length := min(rest.length, int(current.end)-written)
			if rest.offset == 0 {
				s.elements = appendLiteral(s.elements, decoded[written:written+length])
			} else {
				source := in.stretchOf(written - rest.offset)
				length = min(length, int(source.end)-(written-rest.offset))
				s.elements = appendCopy(s.elements, length, rest.offset+int(current.shift-source.shift))
			}
			written, rest.length = written+length, rest.length-length
		}
		if i < len(insertions) {
			s.elements = appendLiteral(s.elements, insertions[i].Text)
		}
	}
	s.pieces = append(s.pieces, piece{at, at + len(decoded) + int(in.stretches[len(insertions)].shift), len(s.elements)})
}

func (in *inserter) survey(size int, insertions []Insertion) {
	in.stretches, in.byBlock = in.stretches[:0], slices.Grow(in.byBlock[:0], size>>stretchBlockBits+1)
	var shift uint32
	for _, insertion := range insertions {
		in.stretches = append(in.stretches, stretch{uint32(insertion.At), shift})
		shift += uint32(len(insertion.Text))
	}
	in.stretches = append(in.stretches, stretch{uint32(size), shift})
	for _, current := range in.stretches {
		for len(in.byBlock)<<stretchBlockBits < int(current.end) {
			in.byBlock = append(in.byBlock, current)
		}
	}
}

func (in *inserter) stretchOf(place int) stretch {
	return in.stretches[sort.Search(len(in.stretches), func(i int) bool { return int(in.stretches[i].end) > place })]
}

package snappy

import (
	"encoding/binary"
	"math"
)

// The kinds of element, in a tag's low two bits.
const (
	literal   = 0
	shortCopy = 1 // of 4 to 11 bytes, with an offset of 11 bits, of which the low eight follow
	copy16    = 2
	copy32    = 3

	leastShortCopy = 4
	// A literal with this in its tag or more has its length-1 in the next one to four bytes.
	longLiteral = 60
	longestCopy = 64
)

// element is a literal, which has no offset, or a copy of earlier output.
type element struct {
	length, offset int
	// size is what it takes in the stream. It is zero if the element is cut short, or copies from nowhere.
	size int
}

func parseElement(src []byte) element {
	kind, upper := src[0]&3, int(src[0]>>2)
	size := 1 + [...]int{literal: max(upper-longLiteral+1, 0), shortCopy: 1, copy16: 2, copy32: 4}[kind]
	if size > len(src) {
		return element{}
	}
	var trailer int
	for i, digit := range src[1:size] {
		trailer |= int(digit) << (8 * i)
	}
	parsed := element{upper + 1, trailer, size}
	switch {
	case kind == shortCopy:
		parsed = element{upper&7 + leastShortCopy, upper>>3<<8 | trailer, size}
	case kind == literal && upper >= longLiteral:
		parsed = element{trailer + 1, 0, size + trailer + 1}
	case kind == literal:
		parsed.size += parsed.length
	}
	if parsed.size > len(src) || kind != literal && parsed.offset == 0 {
		return element{}
	}
	return parsed
}

// tagTable says what the usual tags mean, for loops that do not branch on an element's kind. The offset is the two
// bytes after the tag, masked, and added to the base.
type tagTable struct {
	offsetMask, offsetBase [256]uint32
	length                 [256]uint32 // zero for a tag that needs parseElement
	// leastOffset is that from which one move of 16 bytes does the element's work.
	leastOffset [256]uint32
}

// In a stream that shrinks much, about every other element is long, so it is quicker to treat them all as such.
var tags, longTags = newTagTable(16), newTagTable(0)

func newTagTable(longestShort uint32) (table tagTable) {
	for tag := range uint32(256) {
		switch upper := tag >> 2; {
		case tag&3 == literal && upper < longLiteral:
			table.length[tag] = upper + 1
		case tag&3 == shortCopy:
			table.offsetMask[tag], table.offsetBase[tag], table.length[tag] = 0xff, upper>>3<<8, upper&7+leastShortCopy
		case tag&3 == copy16:
			table.offsetMask[tag], table.length[tag] = 0xffff, upper+1
		}
		if length := table.length[tag]; length == 0 || length > longestShort {
			table.leastOffset[tag] = math.MaxUint32
		} else if tag&3 != literal {
			table.leastOffset[tag] = length
		}
	}
	return table
}

func appendLiteral(buf, text []byte) []byte {
	switch {
	case len(text) == 0:
		return buf
	case len(text) <= longLiteral:
		buf = append(buf, byte(len(text)-1)<<2)
	default:
		buf = binary.LittleEndian.AppendUint32(append(buf, (longLiteral+3)<<2), uint32(len(text)-1))
	}
	return append(buf, text...)
}

// appendCopy takes a length of at most longestCopy.
func appendCopy(buf []byte, length, offset int) []byte {
	if offset < 1<<16 {
		return binary.LittleEndian.AppendUint16(append(buf, byte(length-1)<<2|copy16), uint16(offset))
	}
	return binary.LittleEndian.AppendUint32(append(buf, byte(length-1)<<2|copy32), uint32(offset))
}

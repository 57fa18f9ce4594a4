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

	minShortCopy = 4
	// If a literal's tag holds this value or more, its length-1 is in the next one to four bytes.
	longLiteral = 60
	maxCopy     = 64
)

// element is a literal, which has no offset, or a copy of earlier output.
type element struct {
	length, offset int
	// size is the element's size in the stream. It is zero if the element is truncated or is a copy with an offset of
	// zero.
	size int
}

func parseElement(src []byte) element {
	kind := src[0] & 3
	upper := int(src[0] >> 2)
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
		parsed = element{upper&7 + minShortCopy, upper>>3<<8 | trailer, size}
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

// tagTable decodes the common tags by lookup, for loops that do not branch on an element's kind. An element's offset is
// the two bytes after the tag, ANDed with offsetMask, plus offsetBase.
type tagTable struct {
	offsetMask, offsetBase [256]uint32
	length                 [256]uint32 // zero for a tag that needs parseElement
	// minOffset is the smallest offset at which a single 16-byte move decodes the element correctly.
	minOffset [256]uint32
}

// longTags treats every element as long. That is faster for a highly compressed stream, in which about half are long.
var tags, longTags = newTagTable(16), newTagTable(0)

func newTagTable(longestShort uint32) (table tagTable) {
	for tag := range uint32(256) {
		switch upper := tag >> 2; {
		case tag&3 == literal && upper < longLiteral:
			table.length[tag] = upper + 1
		case tag&3 == shortCopy:
			table.offsetMask[tag] = 0xff
			table.offsetBase[tag] = upper >> 3 << 8
			table.length[tag] = upper&7 + minShortCopy
		case tag&3 == copy16:
			table.offsetMask[tag] = 0xffff
			table.length[tag] = upper + 1
		}
		if length := table.length[tag]; length == 0 || length > longestShort {
			table.minOffset[tag] = math.MaxUint32
		} else if tag&3 != literal {
			table.minOffset[tag] = length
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

// appendCopy appends a copy element. length must not exceed maxCopy.
func appendCopy(buf []byte, length, offset int) []byte {
	if offset < 1<<16 {
		return binary.LittleEndian.AppendUint16(append(buf, byte(length-1)<<2|copy16), uint16(offset))
	}
	return binary.LittleEndian.AppendUint32(append(buf, byte(length-1)<<2|copy32), uint32(offset))
}

package snappy

import "encoding/binary"

// margin is how far past an element's start decodeShort may read and write.
const margin = 1 + 64

// element says what a tag means. The offset is the two bytes after the tag, masked, and added to offsetBase.
type element struct {
	offsetMask, offsetBase, length, _ uint16
}

// A length of zero leaves an element to decodeOne. A literal has an offset that passes the checks on a copy's.
var elements = func() (table [256]element) {
	for tag := range uint16(256) {
		switch upper := tag >> 2; {
		case tag&3 == literal && upper < longLiteral:
			table[tag] = element{offsetBase: 64, length: upper + 1}
		case tag&3 == shortCopy:
			table[tag] = element{offsetMask: 0xff, offsetBase: upper >> 3 << 8, length: upper&7 + leastShortCopy}
		case tag&3 == copy16:
			table[tag] = element{offsetMask: 0xffff, length: upper + 1}
		}
	}
	return table
}()

// decodeShort decodes elements without branching on their kind, while they start before the limits. It stops before
// any that is unusual or damaged.
//
//go:noescape
func decodeShort(dst, src *byte, written, read, writeLimit, readLimit int, table *[256]element) (nowWritten, nowRead int)

// Decode fills dst exactly.
func Decode(dst, src []byte) error {
	size, read := binary.Uvarint(src)
	if read <= 0 || size != uint64(len(dst)) {
		return errDamaged
	}
	written := 0
	for read < len(src) {
		if writeLimit, readLimit := len(dst)-margin, len(src)-margin; written < writeLimit && read < readLimit {
			written, read = decodeShort(&dst[0], &src[0], written, read, writeLimit, readLimit, &elements)
		}
		length, used := decodeOne(dst, written, src[read:])
		if used == 0 {
			return errDamaged
		}
		written, read = written+length, read+used
	}
	if written != len(dst) {
		return errDamaged
	}
	return nil
}

// decodeOne checks everything. It uses nothing of a damaged element.
func decodeOne(dst []byte, at int, src []byte) (length, used int) {
	kind, upper := src[0]&3, int(src[0]>>2)
	used = 1 + [...]int{literal: max(upper-longLiteral+1, 0), shortCopy: 1, copy16: 2, copy32: 4}[kind]
	if used > len(src) {
		return 0, 0
	}
	var trailer int
	for i, digit := range src[1:used] {
		trailer |= int(digit) << (8 * i)
	}
	length, offset := upper+1, trailer
	switch {
	case kind == shortCopy:
		length, offset = upper&7+leastShortCopy, upper>>3<<8|trailer
	case kind == literal && upper >= longLiteral:
		length = trailer + 1
	}
	switch {
	case length > len(dst)-at, kind == literal && length > len(src)-used, kind != literal && (offset == 0 || offset > at):
		return 0, 0
	case kind == literal:
		return length, used + copy(dst[at:at+length], src[used:])
	}
	for from, end := at-offset, at+length; at < end; {
		at += copy(dst[at:end], dst[from:at])
	}
	return length, used
}

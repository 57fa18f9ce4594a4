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

// DecodeTail fills dst exactly. Unless tail is nil, it also describes what follows some sections of dst, each of which
// starts with its length in four bytes.
func DecodeTail(dst, src []byte, sections int, tail *Tail) error {
	size, read := binary.Uvarint(src)
	if read <= 0 || size != uint64(len(dst)) {
		return errDamaged
	}
	written, start := 0, 0
	for read < len(src) && (sections > 0 || written < start) {
		length, _, used := decodeOne(dst, written, src[read:])
		if used == 0 {
			return errDamaged
		}
		written, read = written+length, read+used
		for ; sections > 0 && start+4 <= written; sections-- {
			start += 4 + int(binary.LittleEndian.Uint32(dst[start:]))
		}
	}
	if start = min(start, written); tail != nil {
		tail.Size, tail.patches = len(dst)-start, append(tail.patches[:0], patch{0, read, start, written})
	}
	for read < len(src) {
		// By starting at the tail, decodeShort stops at a copy from before it.
		if writeLimit, readLimit := len(dst)-margin, len(src)-margin; written < writeLimit && read < readLimit {
			written, read = decodeShort(&dst[start], &src[0], written-start, read, writeLimit-start, readLimit, &elements)
			written += start
		}
		length, offset, used := decodeOne(dst, written, src[read:])
		if used == 0 {
			return errDamaged
		}
		if written-offset < start {
			tail.patches = append(tail.patches, patch{read, read + used, written, written + length})
		}
		written, read = written+length, read+used
	}
	if written != len(dst) {
		return errDamaged
	}
	return nil
}

// decodeOne checks everything. It uses nothing of a damaged element. A literal has no offset.
func decodeOne(dst []byte, at int, src []byte) (length, offset, used int) {
	kind, upper := src[0]&3, int(src[0]>>2)
	used = 1 + [...]int{literal: max(upper-longLiteral+1, 0), shortCopy: 1, copy16: 2, copy32: 4}[kind]
	if used > len(src) {
		return 0, 0, 0
	}
	var trailer int
	for i, digit := range src[1:used] {
		trailer |= int(digit) << (8 * i)
	}
	length, offset = upper+1, trailer
	switch {
	case kind == shortCopy:
		length, offset = upper&7+leastShortCopy, upper>>3<<8|trailer
	case kind == literal && upper >= longLiteral:
		length = trailer + 1
	}
	switch {
	case length > len(dst)-at, kind == literal && length > len(src)-used, kind != literal && (offset == 0 || offset > at):
		return 0, 0, 0
	case kind == literal:
		return length, 0, used + copy(dst[at:at+length], src[used:])
	}
	for from, end := at-offset, at+length; at < end; {
		at += copy(dst[at:end], dst[from:at])
	}
	return length, offset, used
}

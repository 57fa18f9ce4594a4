//go:build !purego

package snappy

import "encoding/binary"

// margin is how far past an element's start decodeShort may read and write.
const margin = 1 + longestCopy

// decodeShort decodes elements without branching on their kind, while they start before the limits. It stops before
// any that is unusual or damaged.
//
//go:noescape
func decodeShort(dst, src *byte, written, read, writeLimit, readLimit int, table *tagTable) (nowWritten, nowRead int)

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
	table := &tags
	if len(dst) > 4*len(src) {
		table = &longTags
	}
	for read < len(src) {
		// By starting at the tail, decodeShort stops at a copy from before it.
		if writeLimit, readLimit := len(dst)-margin, len(src)-margin; written < writeLimit && read < readLimit {
			written, read = decodeShort(&dst[start], &src[0], written-start, read, writeLimit-start, readLimit, table)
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

// decodeOne checks everything. It uses nothing of a damaged element.
func decodeOne(dst []byte, at int, src []byte) (length, offset, used int) {
	e := parseElement(src)
	switch {
	case e.size == 0 || e.length > len(dst)-at || e.offset > at:
		return 0, 0, 0
	case e.offset == 0:
		copy(dst[at:], src[e.size-e.length:e.size])
	default:
		for from, end := at-e.offset, at+e.length; at < end; {
			at += copy(dst[at:end], dst[from:at])
		}
	}
	return e.length, e.offset, e.size
}

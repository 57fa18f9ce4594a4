package snappy

// shiftCopies patches the offsets of elements, and stops before any that needs more than that.
func (in *inserter) shiftCopies(stream []byte, read, written int, current stretch) (nowRead, nowWritten int) {
	const tagAndOffset = 3
	if read+tagAndOffset > len(stream) {
		return read, written
	}
	return shiftShort(&in.patched[0], &stream[0], read, written, len(stream)-tagAndOffset, current.end, current.shift, &in.byBlock[0], &tags)
}

// shiftShort does not branch on an element's kind. It stops before any that is unusual, that an insertion would
// split, or whose new offset does not fit the bytes after its tag.
//
//go:noescape
func shiftShort(patched, stream *byte, read, written, lastRead int, end, shift uint32, byBlock *stretch, table *tagTable) (nowRead, nowWritten int)

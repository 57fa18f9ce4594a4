//go:build !purego

package snappy

// EditsQuickly reports whether Splicer.AddEdited is faster than recompressing on this platform.
const EditsQuickly = true

// shiftCopies corrects the offsets of copies in e.patched. It stops at an element that needs any other change, and
// returns the new positions.
func (e *editor) shiftCopies(stream []byte, read, written int, current stretch) (newRead, newWritten int) {
	const tagAndOffset = 3
	if read+tagAndOffset > len(stream) {
		return read, written
	}
	return shiftShort(&e.patched[0], &stream[0], read, written, len(stream)-tagAndOffset, current.end, current.shift, &e.byBlock[0], &tags)
}

// shiftShort is the loop of shiftCopies, and does not branch on an element's kind. It stops at an element that is
// unusual, that an edit would split, or whose new offset does not fit its encoding.
//
//go:noescape
func shiftShort(patched, stream *byte, read, written, lastRead int, end, shift int32, byBlock *stretch, table *tagTable) (newRead, newWritten int)

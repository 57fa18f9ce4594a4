//go:build !purego

package snappy

// EditsQuickly says whether Splicer.AddEdited beats compressing anew on this processor.
const EditsQuickly = true

// shiftCopies patches the offsets of elements, and stops before any that needs more than that.
func (e *editor) shiftCopies(stream []byte, read, written int, current stretch) (nowRead, nowWritten int) {
	const tagAndOffset = 3
	if read+tagAndOffset > len(stream) {
		return read, written
	}
	return shiftShort(&e.patched[0], &stream[0], read, written, len(stream)-tagAndOffset, current.end, current.shift, &e.byBlock[0], &tags)
}

// shiftShort does not branch on an element's kind. It stops before any that is unusual, that an edit would
// split, or whose new offset does not fit the bytes after its tag.
//
//go:noescape
func shiftShort(patched, stream *byte, read, written, lastRead int, end, shift int32, byBlock *stretch, table *tagTable) (nowRead, nowWritten int)

//go:build !amd64 || purego

package snappy

// EditsQuickly says whether Splicer.AddEdited beats compressing anew on this processor.
const EditsQuickly = false

func (*editor) shiftCopies(_ []byte, read, written int, _ stretch) (nowRead, nowWritten int) {
	return read, written
}

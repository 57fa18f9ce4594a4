//go:build !amd64 || purego

package snappy

// EditsQuickly reports whether Splicer.AddEdited is faster than recompressing on this platform.
const EditsQuickly = false

func (*editor) shiftCopies(_ []byte, read, written int, _ stretch) (newRead, newWritten int) {
	return read, written
}

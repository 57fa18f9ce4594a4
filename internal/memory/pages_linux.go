package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func preferLargePages(slab [][blockSize]byte) {
	const largePage = 2 << 20
	if size := len(slab) * blockSize; size > largePage {
		_ = unix.Madvise(unsafe.Slice(&slab[0][0], size), unix.MADV_HUGEPAGE) // Only a hint.
	}
}

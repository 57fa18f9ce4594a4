package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func preferHugePages(slab [][blockSize]byte) {
	const hugePage = 2 << 20
	if size := len(slab) * blockSize; size > hugePage {
		_ = unix.Madvise(unsafe.Slice(&slab[0][0], size), unix.MADV_HUGEPAGE) // Only a hint.
	}
}

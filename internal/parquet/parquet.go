// Package parquet reads and writes Parquet a page at a time. It knows nothing of Delta.
//
// A Page holds whole rows of one column: levels, and either values or dictionary indices. Readers, filters and
// converters are all PageSources, and a ColumnWriter takes pages from any of them without turning indices into values.
package parquet

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Limits on input. Anything past them is refused before memory is set aside for it.
const (
	maxFooterBytes = 256 << 20
	maxPageBytes   = 1 << 30
	maxPageEntries = 1 << 27
	maxSchemaDepth = 100
	// maxFields limits both the fields of a schema and the keys in a footer.
	maxFields    = 1 << 17
	maxGroupRows = 1 << 31
	// maxRowsPerByte is higher than any writer achieves, even for a constant column.
	maxRowsPerByte = 1 << 20
)

const magic = "PAR1"

// ErrCorrupt marks a file that violates the format or exceeds a limit.
var ErrCorrupt = errors.New("unreadable Parquet")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// Number is a fixed-width value that PLAIN bytes can be viewed as.
type Number interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// View returns PLAIN bytes as a slice of numbers, without copying. Every platform that laketune builds for is
// little-endian.
func View[T Number](data []byte) []T {
	return reinterpret[T](data)
}

func reinterpret[To, From any](from []From) []To {
	size := uintptr(len(from)) * unsafe.Sizeof(*new(From)) / unsafe.Sizeof(*new(To))
	if size == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), size)
}

// resize returns a slice of length n with undefined content, reusing buf if it is large enough.
func resize[T any](buf []T, n int) []T {
	if n <= cap(buf) {
		return buf[:n]
	}
	return make([]T, n, n+n/8)
}

// extend appends n undefined elements to buf. It returns the whole slice and the added part.
func extend[T any](buf []T, n int) (whole, added []T) {
	whole = slices.Grow(buf, n)[:len(buf)+n]
	return whole, whole[len(buf):]
}

func fill[T any](buf []T, value T) {
	if len(buf) <= 16 {
		for i := range buf {
			buf[i] = value
		}
		return
	}
	buf[0] = value
	for done := 1; done < len(buf); done *= 2 {
		copy(buf[done:], buf[:done])
	}
}

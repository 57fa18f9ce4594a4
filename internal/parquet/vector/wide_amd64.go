//go:build !purego

package vector

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// UseAVX2 enables the AVX2 loops. Tests turn it off to run the portable ones.
var UseAVX2 = cpu.X86.HasAVX2

// wholeGroups returns how many values the assembly handles: a multiple of the group size, or zero without AVX2.
func wholeGroups(values, group int) int {
	if !UseAVX2 {
		return 0
	}
	return values &^ (group - 1)
}

func maxWide(values []uint32) (high uint32, done int) {
	done = wholeGroups(len(values), 8)
	if done == 0 {
		return 0, 0
	}
	return max32(&values[0], done), done
}

func rangeWide[T int32 | int64](values []T) (low, high T, done int) {
	done = wholeGroups(len(values), 8)
	if done == 0 {
		return values[0], values[0], 1
	}
	var lows, highs [8]T
	if unsafe.Sizeof(low) == 4 {
		range32(unsafe.Pointer(&lows), unsafe.Pointer(&highs), unsafe.Pointer(&values[0]), done)
	} else {
		range64(unsafe.Pointer(&lows), unsafe.Pointer(&highs), unsafe.Pointer(&values[0]), done)
	}
	low, high = lows[0], highs[0]
	for i := range lows {
		low, high = min(low, lows[i]), max(high, highs[i])
	}
	return low, high, done
}

func mixedWide(values []uint32) int {
	if count := wholeGroups(len(values), 8); count > 0 {
		return mixed32(&values[0], count)
	}
	return 0
}

// lookupWide is Lookup for a table of up to 16 four-byte entries, which fits in two registers. It returns how many
// indices it handled.
func lookupWide[T any](dst, table []T, indices []uint32) (done int) {
	var held [16]T
	done = wholeGroups(len(indices), 8)
	if done == 0 || unsafe.Sizeof(held[0]) != 4 || len(table) > len(held) {
		return 0
	}
	copy(held[:], table)
	lookup16(unsafe.Pointer(&dst[0]), unsafe.Pointer(&held), &indices[0], done)
	return done
}

// Prefetch starts loading the table's entries at the indices into the CPU cache. Indices may be out of range. A
// processor overlaps far more prefetches than ordinary reads.
func Prefetch[T any](table []T, indices []uint32) {
	if len(table) > 0 && len(indices) > 0 {
		prefetch(unsafe.Pointer(&table[0]), int(unsafe.Sizeof(table[0])), &indices[0], len(indices))
	}
}

//go:noescape
func prefetch(table unsafe.Pointer, width int, indices *uint32, count int)

// Each count is a multiple of eight, and not zero.

//go:noescape
func max32(values *uint32, count int) uint32

//go:noescape
func range32(lows, highs, values unsafe.Pointer, count int)

//go:noescape
func range64(lows, highs, values unsafe.Pointer, count int)

//go:noescape
func mixed32(values *uint32, count int) (groups int)

//go:noescape
func lookup16(dst, table unsafe.Pointer, indices *uint32, count int)

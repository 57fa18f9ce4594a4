//go:build !purego

package vector

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Wide says whether the processor has AVX2. Tests turn it off to run the other loops.
var Wide = cpu.X86.HasAVX2

// whole gives how many of some values the assembly takes, if it takes groups of this size.
func whole(values, group int) int {
	if !Wide {
		return 0
	}
	return values &^ (group - 1)
}

func maxWide(values []uint32) (high uint32, done int) {
	if done = whole(len(values), 8); done == 0 {
		return 0, 0
	}
	return max32(&values[0], done), done
}

func rangeWide[T int32 | int64](values []T) (low, high T, done int) {
	if done = whole(len(values), 8); done == 0 {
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
	if count := whole(len(values), 8); count > 0 {
		return mixed32(&values[0], count)
	}
	return 0
}

// lookupWide keeps a small table in two registers.
func lookupWide[T any](dst, table []T, indices []uint32) (done int) {
	var held [16]T
	if done = whole(len(indices), 8); done == 0 || unsafe.Sizeof(held[0]) != 4 || len(table) > len(held) {
		return 0
	}
	copy(held[:], table)
	lookup16(unsafe.Pointer(&dst[0]), unsafe.Pointer(&held), &indices[0], done)
	return done
}

// Prefetch starts loading the table's entries at the indices, which may lie outside it. Far more of these can be under
// way at once than of the reads that follow.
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

//go:build !amd64 || purego

package vector

// Wide says whether the processor has AVX2.
var Wide = false

func maxWide([]uint32) (high uint32, done int) { return 0, 0 }

func rangeWide[T int32 | int64](values []T) (low, high T, done int) { return values[0], values[0], 1 }

func mixedWide([]uint32) int { return 0 }

func lookupWide[T any](_, _ []T, _ []uint32) (done int) { return 0 }

// Prefetch is only a hint, which this processor does without.
func Prefetch[T any](_ []T, _ []uint32) {}

//go:build !amd64 || purego

package vector

// UseAVX2 enables the AVX2 loops, which this build does not have.
var UseAVX2 = false

func maxWide([]uint32) (high uint32, done int) { return 0, 0 }

func rangeWide[T int32 | int64](values []T) (low, high T, done int) { return values[0], values[0], 1 }

func mixedWide([]uint32) int { return 0 }

func lookupWide[T any](_, _ []T, _ []uint32) (done int) { return 0 }

// Prefetch does nothing on this platform.
func Prefetch[T any](_ []T, _ []uint32) {}

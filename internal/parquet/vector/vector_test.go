package vector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// eachWay gives every length around the sizes of the groups, with and without the assembly.
func eachWay(t *testing.T, test func(random *rand.Rand, length int)) {
	was := UseAVX2
	t.Cleanup(func() { UseAVX2 = was })
	for _, UseAVX2 = range []bool{was, false} {
		random := rand.New(rand.NewPCG(1, 1))
		for round := range 3000 {
			test(random, 1+round%100)
		}
	}
}

func draw[T uint8 | uint32 | uint64 | int32 | int64](length int, next func() uint64) []T {
	values := make([]T, length)
	for i := range values {
		values[i] = T(next())
	}
	return values
}

func checkRange[T int32 | int64](t *testing.T, values []T) {
	if low, high := Range(values); low != slices.Min(values) || high != slices.Max(values) {
		t.Fatalf("%d to %d is not the range of %v", low, high, values)
	}
}

func TestExtremes(t *testing.T) {
	eachWay(t, func(random *rand.Rand, length int) {
		if values := draw[uint32](length, random.Uint64); Max(values) != slices.Max(values) {
			t.Fatalf("%d is not the greatest of %v", Max(values), values)
		}
		checkRange(t, draw[int32](length, random.Uint64))
		checkRange(t, draw[int64](length, random.Uint64))
	})
}

func TestMixedGroups(t *testing.T) {
	eachWay(t, func(random *rand.Rand, length int) {
		values, want := draw[uint32](length, func() uint64 { return random.Uint64N(5) / 4 << 31 }), 0
		for want < length/8 && slices.Min(values[8*want:][:8]) != slices.Max(values[8*want:][:8]) {
			want++
		}
		if got := MixedGroups(values); got != want {
			t.Fatalf("%d instead of %d for %v", got, want, values)
		}
	})
}

func checkLookup[T uint8 | uint32 | uint64](t *testing.T, table []T, indices []uint32) {
	got := make([]T, len(indices)+1)
	Lookup(got, table, indices)
	for i, index := range indices {
		if got[i] != table[index] || got[len(indices)] != 0 {
			t.Fatalf("%v at %v gave %v", table, indices, got)
		}
	}
}

func TestLookupAndMark(t *testing.T) {
	eachWay(t, func(random *rand.Rand, length int) {
		size := 1 + random.IntN(20)
		indices := draw[uint32](length, func() uint64 { return random.Uint64N(uint64(size)) })
		checkLookup(t, draw[uint8](size, random.Uint64), indices)
		checkLookup(t, draw[uint32](size, random.Uint64), indices)
		checkLookup(t, draw[uint64](size, random.Uint64), indices)
		flags := make([]bool, size)
		Mark(flags, indices)
		for index, marked := range flags {
			if marked != slices.Contains(indices, uint32(index)) {
				t.Fatalf("%v marked %v", indices, flags)
			}
		}
	})
}

func TestAnIndexOutsideTheTablePanics(t *testing.T) {
	panics := func(call func()) (did bool) {
		defer func() { did = recover() != nil }()
		call()
		return false
	}
	eachWay(t, func(random *rand.Rand, length int) {
		indices := make([]uint32, length)
		indices[random.IntN(length)] = []uint32{3, 1 << 31}[random.IntN(2)]
		if !panics(func() { Lookup(make([]uint32, length), make([]uint32, 3), indices) }) || !panics(func() { Mark(make([]bool, 3), indices) }) {
			t.Fatalf("%v passed", indices)
		}
	})
}

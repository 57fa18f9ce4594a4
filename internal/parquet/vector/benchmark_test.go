package vector

import (
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/benchtest"
)

// pageRows is the most rows that Spark puts in a page.
const pageRows = 20_000

func BenchmarkVersusPortable(b *testing.B) {
	if !UseAVX2 {
		b.Skip("this build or processor does not use AVX2")
	}
	indices := benchtest.Indices(pageRows, 7)
	table := benchtest.Indices(7, 1000)
	found := make([]uint32, pageRows)
	ints := make([]int32, pageRows)
	longs := make([]int64, pageRows)
	for i, amount := range benchtest.Amounts(pageRows) {
		ints[i] = int32(amount)
		longs[i] = int64(amount)
	}
	var sink int64 // keeps the compiler from dropping the calls
	for _, loop := range []benchtest.Variant{
		{Name: "Max", Run: func() { sink += int64(Max(indices)) }},
		{Name: "Range32", Run: func() {
			low, high := Range(ints)
			sink += int64(high - low)
		}},
		{Name: "Range64", Run: func() {
			low, high := Range(longs)
			sink += high - low
		}},
		{Name: "MixedGroups", Run: func() { sink += int64(MixedGroups(indices)) }},
		{Name: "Lookup", Run: func() { Lookup(found, table, indices) }},
	} {
		b.Run(loop.Name, func(b *testing.B) {
			benchtest.Compare(b, loop.Run, benchtest.Variant{Name: "portable", Run: func() {
				UseAVX2 = false
				loop.Run()
				UseAVX2 = true
			}})
		})
	}
}

// A sort gathers strings from a buffer that is larger than the caches, a batch at a time.
func BenchmarkVersusNoPrefetch(b *testing.B) {
	const bufferBytes, valueBytes, batchRows = 64 << 20, 32, 1024
	buffer := slices.Repeat([]byte{1}, bufferBytes)
	starts := benchtest.Indices(1<<20, bufferBytes-valueBytes)
	var gathered []byte
	gather := func(prefetch bool) func() {
		return func() {
			for batch := range slices.Chunk(starts, batchRows) {
				if prefetch {
					Prefetch(buffer, batch)
				}
				gathered = gathered[:0]
				for _, start := range batch {
					gathered = append(gathered, buffer[start:start+valueBytes-start%16]...)
				}
			}
		}
	}
	benchtest.Compare(b, gather(true), benchtest.Variant{Name: "portable", Run: gather(false)})
}

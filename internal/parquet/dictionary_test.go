package parquet_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/laketune/laketune/internal/parquet"
)

func TestNumbersThatLieCloseTogetherKeepTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// The table wraps around at some of these starts. A stray value may share its low half with a known one.
	for _, start := range []int64{0, -20_000, math.MaxInt32 - 20_000, math.MaxInt64 - 20_000} {
		for _, stray := range []int64{0, 100_000, -100_000, 1 << 32, math.MinInt64} {
			longs, ints := make([]int64, 9000), make([]int32, 9000)
			for i := range longs {
				if longs[i] = start + random.Int64N(20_000); i == 7000 {
					longs[i] = longs[0] + stray
				}
				ints[i] = int32(longs[i])
			}
			data, want := oneColumn(t, parquet.Node{Type: parquet.Int64}, longs)
			arrowReadsAs(t, rewritten(t, data, usual, nil, 1500, 9999), want)
			data, want = oneColumn(t, parquet.Node{Type: parquet.Int32}, ints)
			arrowReadsAs(t, rewritten(t, data, usual, nil, 1500, 9999), want)
		}
	}
}

func TestEachPageOfALargeDictionaryHasExactBounds(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]int64, 130_000)
	for i := range values {
		values[i] = random.Int64N(50_000) - int64(i)/4
	}
	for _, indexed := range []bool{false, true} {
		data, _ := oneColumn(t, parquet.Node{Type: parquet.Int64}, values, arrow.WithDictionaryDefault(indexed))
		// The dictionary becomes large within the first page, and is given up within a later one.
		out := rewritten(t, data, parquet.WriterOptions{DictionaryBytes: 400 << 10}, nil, 1700, len(values))
		reader, err := arrowfile.NewParquetReader(bytes.NewReader(out))
		must(t, err)
		group, err := reader.GetPageIndexReader().RowGroup(0)
		must(t, err)
		bounds, err := group.GetColumnIndex(0)
		must(t, err)
		offsets, err := group.GetOffsetIndex(0)
		must(t, err)
		rest := values
		for i, page := range slices.Backward(offsets.GetPageLocations()) {
			rows := rest[page.FirstRowIndex:]
			rest = rest[:page.FirstRowIndex]
			low, high := parquet.View[int64](bounds.GetMinValues()[i])[0], parquet.View[int64](bounds.GetMaxValues()[i])[0]
			if low != slices.Min(rows) || high != slices.Max(rows) {
				t.Errorf("page %d claims %d to %d, but has %d to %d", i, low, high, slices.Min(rows), slices.Max(rows))
			}
		}
		if len(rest) > 0 {
			t.Errorf("%d rows are in no page", len(rest))
		}
	}
}

func TestALateNaNRemovesTheBoundsOfALargeDictionary(t *testing.T) {
	values := make([]float64, 50_000)
	for i := range values {
		values[i] = float64(i % 30_000)
	}
	values[25_000] = math.NaN()
	data, _ := oneColumn(t, parquet.Node{Type: parquet.Double}, values)
	if chunk := firstChunk(t, rewritten(t, data, usual, nil, 1700, len(values))); chunk.Max != nil {
		t.Errorf("the chunk claims at most %x", chunk.Max)
	}
}

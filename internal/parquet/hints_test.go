package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
)

// hints gives the same hint for every column.
type hints struct {
	parquet.ColumnHint
	sortedBy []parquet.SortingColumn
}

func (h hints) Column(int) parquet.ColumnHint     { return h.ColumnHint }
func (h hints) SortedBy() []parquet.SortingColumn { return h.sortedBy }
func (h hints) KeyValues() map[string]string      { return nil }

func arrowOpen(t *testing.T, data []byte) *arrowfile.Reader {
	t.Helper()
	reader, err := arrowfile.NewParquetReader(bytes.NewReader(data))
	must(t, err)
	return reader
}

// valueEncodings returns the encodings of the first chunk's data pages, as arrow-go finds them in the pages' headers.
func valueEncodings(t *testing.T, data []byte) (found []arrow.Encoding) {
	t.Helper()
	pages, err := arrowOpen(t, data).RowGroup(0).GetColumnPageReader(0)
	must(t, err)
	for pages.Next() {
		page, isData := pages.Page().(arrowfile.DataPage)
		if isData && !slices.Contains(found, arrow.Encoding(page.Encoding())) {
			found = append(found, arrow.Encoding(page.Encoding()))
		}
	}
	must(t, pages.Err())
	return found
}

func sequence[T any](count int, value func(i int) T) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func TestArrowReadsWhatWeWriteUnderAnyHints(t *testing.T) {
	eachSeed(t, 100, func(t *testing.T, random *rand.Rand) {
		schema, rows := randomTable(t, random)
		style := RandomStyle(random, schema)
		style.RowGroupRows = 0
		encodings := parquet.Encodings(random.Uint32())
		if slices.ContainsFunc(schema.Columns, func(c *parquet.Column) bool { return c.Type == parquet.FixedLenByteArray }) {
			// arrow-go cannot read that type in DELTA_BYTE_ARRAY, so the peers judge it.
			encodings &^= 1<<arrow.Encodings.DeltaByteArray | 1<<arrow.Encodings.DeltaLengthByteArray
		}
		options := parquet.WriterOptions{
			Codec:           Pick(random, parquet.Uncompressed, parquet.Uncompressed, parquet.Snappy, parquet.Gzip, parquet.LZ4Raw),
			DictionaryBytes: Pick(random, 0, 100, parquet.UsualBytes), SpareDictionaryBytes: Pick(random, 0, 1000),
			PageBytes: Pick(random, 500, 0), FilterBytes: 1 << 10,
			Hints: hints{
				parquet.ColumnHint{Encodings: encodings, BytesPerRow: Pick(random, 0, 0.1, 4), FilterBytesPerRow: 2},
				[]parquet.SortingColumn{{}},
			},
		}
		data := rewritten(t, Write(t, schema, rows, style), options, nil, Pick(random, 3, 1000), Pick(random, 150, 1000))
		arrowReadsAs(t, data, Shred(schema, rows))
		readsAs(t, data, Shred(schema, rows))
		footerBoundsHold(t, data)
	})
}

func TestAnEncodingIsUsedOnlyIfTheSourcesHaveIt(t *testing.T) {
	const count = 5001
	random, all := rand.New(rand.NewPCG(1, 1)), arrow.Encodings
	plains := func(value func(i int) any) []string {
		return sequence(count, func(i int) string { return Plain(value(i)) })
	}
	for name, test := range map[string]struct {
		node   parquet.Node
		how    arrow.Encoding
		values []string
	}{
		"longs that wrap": {parquet.Node{Type: parquet.Int64}, all.DeltaBinaryPacked, plains(func(i int) any {
			return math.MaxInt64 - 9000 + int64(i)*7 + random.Int64N(7) + int64(i/1000)<<63
		})},
		"integers that wrap": {parquet.Node{Type: parquet.Int32}, all.DeltaBinaryPacked, plains(func(i int) any {
			return math.MaxInt32 - 9000 + int32(i)*7 + random.Int32N(7) + int32(i/1000)<<31
		})},
		"doubles": {parquet.Node{Type: parquet.Double}, all.ByteStreamSplit, plains(func(i int) any { return 1 + float64(i)/65536 })},
		"shared prefixes": {parquet.Node{Type: parquet.ByteArray}, all.DeltaByteArray,
			sequence(count, func(i int) string { return fmt.Sprint("customer ", i) })},
		"short strings": {parquet.Node{Type: parquet.ByteArray}, all.DeltaLengthByteArray,
			sequence(count, func(int) string { return Plain(random.Int64())[:2+random.IntN(4)] })},
		"booleans": {parquet.Node{Type: parquet.Boolean}, all.RLE, plains(func(i int) any { return i < 3333 })},
	} {
		t.Run(name, func(t *testing.T) {
			source, want := oneColumn(t, test.node, test.values, arrow.WithEncoding(test.how))
			kept := test.how
			if kept == all.DeltaLengthByteArray { // Spark 3.5 misreads long pages of it.
				kept = all.DeltaByteArray
			}
			for hinted, wanted := range map[parquet.Encodings]arrow.Encoding{0: all.Plain, firstChunk(t, source).Encodings: kept} {
				options := usual
				options.Codec, options.Hints = parquet.Snappy, hints{ColumnHint: parquet.ColumnHint{Encodings: hinted}}
				out := rewritten(t, source, options, nil, 999, count)
				arrowReadsAs(t, out, want)
				if got := valueEncodings(t, out); !slices.Equal(got, []arrow.Encoding{wanted}) {
					t.Errorf("the pages are %v, not %v", got, wanted)
				}
			}
		})
	}
}

func TestADictionaryIsKeptOnlyIfItIsSmaller(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 1)), arrow.Encodings
	keys := sequence(25_000, func(int) int64 { return random.Int64() })
	for name, test := range map[string]struct {
		values []int64
		want   arrow.Encoding
	}{
		"distinct, in one page":           {keys[:100], all.Plain},
		"distinct, in several":            {keys, all.Plain},
		"a few repeats":                   {slices.Concat(keys, keys[:500]), all.Plain},
		"repeats only after a whole page": {slices.Concat(keys, keys, keys), all.PlainDict},
	} {
		source, want := oneColumn(t, parquet.Node{Type: parquet.Int64}, test.values)
		out := rewritten(t, source, usual, nil, 9999, len(test.values))
		arrowReadsAs(t, out, want)
		if got := valueEncodings(t, out); !slices.Equal(got, []arrow.Encoding{test.want}) {
			t.Errorf("%s: the pages are %v, not %v", name, got, test.want)
		}
	}
}

func TestADictionaryPassesItsLimitOnlyWithinTheSpareMemory(t *testing.T) {
	values := sequence(5000, func(i int) string { return strings.Repeat(fmt.Sprintf("%04d", i/500*10+i%10), 25) })
	source, want := oneColumn(t, parquet.Node{Type: parquet.ByteArray}, values, arrow.WithDictionaryDefault(true))
	chunk := firstChunk(t, source)
	hint := hints{ColumnHint: parquet.ColumnHint{Encodings: chunk.Encodings, BytesPerRow: float64(chunk.Size) / 5000}}
	for spare, wantPlain := range map[int]bool{2000: true, 20_000: false} {
		out := rewritten(t, source, parquet.WriterOptions{DictionaryBytes: 2000, SpareDictionaryBytes: spare, Hints: hint}, nil, 100, 5000)
		arrowReadsAs(t, out, want)
		if got := valueEncodings(t, out); slices.Contains(got, arrow.Encodings.Plain) != wantPlain {
			t.Errorf("with %d spare bytes, the pages are %v", spare, got)
		}
	}
}

func TestRunsOfAnyLengthTakeAFewBytesEach(t *testing.T) {
	const runs, length = 1000, 19
	source, want := oneColumn(t, parquet.Node{Type: parquet.Int32}, sequence(runs*length, func(i int) int32 { return int32(i / length % 200) }))
	out := rewritten(t, source, usual, nil, 9999, runs*length)
	arrowReadsAs(t, out, want)
	if size := firstChunk(t, out).Size; size > 200*4+runs*2+100 {
		t.Errorf("the chunk takes %d bytes", size)
	}
}

func TestAnOrderIsDeclaredOnlyAsFarAsItHolds(t *testing.T) {
	schema := schemaOf(t, &parquet.Node{Name: "a", Repetition: parquet.Optional, Type: parquet.ByteArray},
		&parquet.Node{Name: "b", Repetition: parquet.Optional, Type: parquet.Double})
	keys := []parquet.SortingColumn{{Column: 0, NullsFirst: true}, {Column: 1, Descending: true}}
	row := func(a any, b float64) Group { return Group{"a": a, "b": Plain(b)} }
	for name, test := range map[string]struct {
		rows     []Group
		declared int
	}{
		"sorted":               {[]Group{row(nil, 1), row("x", 5), row("x", 5), row("x", -1), {"a": "x"}, row("é", 9)}, 2},
		"a tie is not":         {[]Group{row("x", 5), row("y", 1), row("y", 2)}, 1},
		"a null comes early":   {[]Group{{"a": "x"}, row("x", 2)}, 1},
		"a NaN":                {[]Group{row("x", math.NaN()), row("x", 2)}, 1},
		"zeros of both signs":  {[]Group{row("x", math.Copysign(0, -1)), row("x", 0)}, 1},
		"the first key is not": {[]Group{row("x", 2), row("y", 1), row("x", 0)}, 0},
		"a null comes late":    {[]Group{row("x", 2), row(nil, 1)}, 0},
	} {
		for _, options := range []parquet.WriterOptions{usual, {PageBytes: 1}} {
			options.Hints = hints{sortedBy: keys}
			out := rewritten(t, Write(t, schema, test.rows, Style{}), options, nil, 9, 9)
			want := []arrow.SortingColumn{{ColumnIdx: 0, NullsFirst: true}, {ColumnIdx: 1, Descending: true}}[:test.declared]
			if got := arrowOpen(t, out).MetaData().RowGroup(0).SortingColumns(); !slices.Equal(got, want) {
				t.Errorf("%s: the order is %v, not %v", name, got, want)
			}
		}
	}
}

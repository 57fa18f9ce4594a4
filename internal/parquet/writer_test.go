package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/parquet/snappy"
)

// rewritten passes a file's first row group through our writer, step rows at a time and without the dropped rows.
func rewritten(t *testing.T, data []byte, options parquet.WriterOptions, dropped parquet.RowMask, step, rowGroupRows int) []byte {
	t.Helper()
	file, err := parquet.OpenBytes(data, nil)
	must(t, err)
	var out bytes.Buffer
	writer := parquet.NewWriter(&out, file.Schema, options)
	var cursors []*parquet.Cursor
	for _, column := range file.Schema.Columns {
		source := file.Pages(0, column)
		if dropped != nil {
			source = parquet.Without(source, column, dropped)
		}
		cursors = append(cursors, parquet.NewCursor(source, column))
	}
	for ended := false; !ended; must(t, writer.EndRowGroup()) {
		for i, cursor := range cursors {
			for left := rowGroupRows; left > 0; {
				page, err := cursor.Take(min(step, left))
				if ended = errors.Is(err, io.EOF); ended {
					break
				}
				must(t, err)
				must(t, writer.Column(i).Write(page))
				left -= page.Rows
			}
		}
	}
	must(t, writer.Close())
	if writer.SizeAtMost() != int64(out.Len()) {
		t.Fatalf("the writer counted %d bytes of %d", writer.SizeAtMost(), out.Len())
	}
	return out.Bytes()
}

func arrowReadsAs(t *testing.T, data []byte, want Columns) {
	t.Helper()
	got, err := Read(data)
	must(t, err)
	sameColumns(t, got, want)
}

func TestArrowReadsWhatWeWrite(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, random *rand.Rand) {
		schema, rows := randomTable(t, random)
		style := RandomStyle(random, schema)
		style.RowGroupRows = 0
		var kept []Group
		dropped, share := parquet.NewRowMask(int64(len(rows))), Pick(random, 0, 0.1, 0.9)
		for i, row := range rows {
			if i > 0 && random.Float64() < share {
				dropped.Drop(int64(i))
			} else {
				kept = append(kept, row)
			}
		}
		options := parquet.WriterOptions{
			Codec:           Pick(random, parquet.Uncompressed, parquet.Snappy, parquet.Gzip, parquet.Zstd, parquet.LZ4Raw),
			DictionaryBytes: Pick(random, 0, 100, parquet.UsualBytes), PageBytes: Pick(random, 50, 0), Budget: memory.Of(0),
		}
		data := rewritten(t, Write(t, schema, rows, style), options, dropped, Pick(random, 3, 1000), Pick(random, 150, 1000))
		arrowReadsAs(t, data, Shred(schema, kept))
		readsAs(t, data, Shred(schema, kept))
		footerBoundsHold(t, data)
	})
}

func TestARestartedWriterKeepsNothingOfTheLastFile(t *testing.T) {
	eachSeed(t, 50, func(t *testing.T, random *rand.Rand) {
		schema, rows := randomTable(t, random)
		style := RandomStyle(random, schema)
		style.RowGroupRows = 0
		options := parquet.WriterOptions{Codec: parquet.Snappy, DictionaryBytes: Pick(random, 0, 100, parquet.UsualBytes)}
		open := func(rows []Group) *parquet.File {
			file, err := parquet.OpenBytes(Write(t, schema, rows, style), nil)
			must(t, err)
			return file
		}
		first, second := open(rows), open(rows[len(rows)/2:])
		var fresh, restarted bytes.Buffer
		want := copyRowGroup(t, parquet.NewWriter(&fresh, first.Schema, options), second)
		writer := parquet.NewWriter(io.Discard, first.Schema, options)
		earlier := copyRowGroup(t, writer, first)
		printed := fmt.Sprint(earlier)
		writer.Restart(&restarted)
		if got := copyRowGroup(t, writer, second); fmt.Sprint(got) != fmt.Sprint(want) || fmt.Sprint(earlier) != printed {
			t.Errorf("the summaries are %v and %v, not %v and %v", earlier, got, printed, want)
		}
		if !bytes.Equal(restarted.Bytes(), fresh.Bytes()) {
			t.Error("the second file is not what a new writer makes")
		}
	})
}

func copyRowGroup(t *testing.T, writer *parquet.Writer, file *parquet.File) []parquet.Summary {
	t.Helper()
	for i, column := range file.Schema.Columns {
		pages := file.Pages(0, column)
		for page, err := pages.Next(); !errors.Is(err, io.EOF); page, err = pages.Next() {
			must(t, err)
			must(t, writer.Column(i).Write(page))
		}
	}
	must(t, writer.Close())
	return writer.Summaries()
}

func footerBoundsHold(t *testing.T, data []byte) {
	file, err := parquet.OpenBytes(data, nil)
	must(t, err)
	for g, group := range file.RowGroups {
		for i, column := range file.Schema.Columns {
			entries, err := Entries(column, file.Pages(g, column))
			must(t, err)
			chunk, nulls := group.Chunks[i], int64(0)
			for _, entry := range entries {
				if value := []byte(entry.Value); entry.Def < column.MaxDef {
					nulls++
				} else if column.Type != parquet.Int96 && (column.Compare(value, chunk.Min) < 0 || column.Compare(value, chunk.Max) > 0) {
					t.Fatalf("%s: %x is outside %x to %x", column, value, chunk.Min, chunk.Max)
				}
			}
			if nulls != chunk.Nulls {
				t.Fatalf("%s has %d nulls, not %d", column, nulls, chunk.Nulls)
			}
		}
	}
}

func oneColumn[T any](t *testing.T, node parquet.Node, values []T, properties ...arrow.WriterProperty) ([]byte, Columns) {
	node.Name, node.Repetition = "c", parquet.Optional
	schema, rows := schemaOf(t, &node), make([]Group, len(values))
	for i, value := range values {
		text, isText := any(value).(string)
		if !isText {
			text = Plain(value)
		}
		rows[i] = Group{"c": text}
	}
	return Write(t, schema, rows, Style{Properties: properties}), Shred(schema, rows)
}

var usual = parquet.WriterOptions{DictionaryBytes: parquet.UsualBytes}

func firstChunk(t *testing.T, data []byte) parquet.Chunk {
	file, err := parquet.OpenBytes(data, nil)
	must(t, err)
	return file.RowGroups[0].Chunks[0]
}

func TestLargePagesAreCopiedAndSmallOnesRepacked(t *testing.T) {
	values := make([]int64, 50_000)
	for i := range values {
		values[i] = int64(i) * 7919
	}
	for pageBytes, wantCopy := range map[int64]bool{100_000: true, 4000: false} {
		// Another encoder's bytes can be in our file only if they were copied.
		data, want := oneColumn(t, parquet.Node{Type: parquet.Int64}, values,
			arrow.WithCompression(compress.Codecs.Gzip), arrow.WithCompressionLevel(1), arrow.WithDataPageSize(pageBytes))
		// The row group ends within a page, which must then be split.
		out := rewritten(t, data, parquet.WriterOptions{Codec: parquet.Gzip}, nil, 999, 30_000)
		arrowReadsAs(t, out, want)
		if copied := bytes.Contains(out, data[200:1000]); copied != wantCopy {
			t.Errorf("pages of %d bytes: copied is %v", pageBytes, copied)
		}
	}
}

func TestADroppedValueLeavesNoTraceInTheDictionary(t *testing.T) {
	for row := range 5 {
		values := slices.Insert([]string{"kept", "also", "kept", "last"}, row, "secret")
		data, want := oneColumn(t, parquet.Node{Type: parquet.ByteArray}, values, arrow.WithDictionaryDefault(true))
		dropped := parquet.NewRowMask(5)
		dropped.Drop(int64(row))
		want[0] = slices.Delete(want[0], row, row+1)
		for _, step := range []int{1, 2, 9} {
			out := rewritten(t, data, usual, dropped, step, 9)
			if arrowReadsAs(t, out, want); bytes.Contains(out, []byte("secret")) {
				t.Errorf("the file is %q", out)
			}
		}
	}
}

func TestNaNRemovesBoundsAndTheColumnIndex(t *testing.T) {
	for _, values := range [][]float64{{1, math.NaN()}, {math.NaN(), 1}, {1, 2}} {
		data, _ := oneColumn(t, parquet.Node{Type: parquet.Double}, values)
		out := rewritten(t, data, usual, nil, 9, 9)
		reader, err := arrowfile.NewParquetReader(bytes.NewReader(out))
		must(t, err)
		chunk, err := reader.MetaData().RowGroup(0).ColumnChunk(0)
		must(t, err)
		ordered := values[1] == 2
		if (firstChunk(t, out).Max != nil) != ordered || (chunk.GetColumnIndexLocation() != nil) != ordered || chunk.GetOffsetIndexLocation() == nil {
			t.Errorf("%v has the wrong bounds or page index", values)
		}
	}
}

func TestBoundsOfAwkwardValues(t *testing.T) {
	decimal := parquet.Node{Type: parquet.FixedLenByteArray, Length: 2, Logical: parquet.Logical{Kind: parquet.LogicalDecimal, Precision: 4}}
	text, long := parquet.Node{Type: parquet.ByteArray}, strings.Repeat("€", 100)
	for name, test := range map[string]struct {
		node     parquet.Node
		values   []string
		min, max string
	}{
		"decimals are signed":        {decimal, []string{"\x00\x01", "\xff\xff", "\x00\x00"}, "\xff\xff", "\x00\x01"},
		"zero covers both signs":     {parquet.Node{Type: parquet.Double}, []string{Plain(0.0)}, Plain(math.Copysign(0, -1)), Plain(0.0)},
		"short strings":              {text, []string{"ab\x01", "zzzzzzzzz", "ab", "mmmmmmmmm", "mmmmmmmmm"}, "ab", "zzzzzzzzz"},
		"long text is cut at a rune": {text, []string{"", long}, "", long[:60] + "₭"},
		"a common prefix is passed":  {text, []string{long[:90] + "a", long[:90] + "b"}, long[:90] + "a", long[:90] + "b"},
		"but not without end":        {text, []string{long}, long[:255], long[:252] + "₭"},
		"nothing above these bytes":  {text, []string{strings.Repeat("\xff", 300)}, strings.Repeat("\xff", 256), strings.Repeat("\xff", 300)},
	} {
		data, _ := oneColumn(t, test.node, test.values)
		for _, options := range []parquet.WriterOptions{usual, {}} {
			chunk := firstChunk(t, rewritten(t, data, options, nil, 9, 9))
			if string(chunk.Min) != test.min || string(chunk.Max) != test.max || utf8.Valid(chunk.Max) != utf8.ValidString(test.max) {
				t.Errorf("%s: the bounds are %q and %q", name, chunk.Min, chunk.Max)
			}
		}
	}
}

func TestAChangedByteFailsThePageChecksum(t *testing.T) {
	data, _ := oneColumn(t, parquet.Node{Type: parquet.ByteArray}, []string{"a", "original", "z"})
	file, err := parquet.OpenBytes(bytes.Replace(rewritten(t, data, usual, nil, 9, 9), []byte("original"), []byte("0riginal"), 1), nil)
	must(t, err)
	if _, err := readAll(file); !errors.Is(err, parquet.ErrCorrupt) {
		t.Errorf("reading gave %v", err)
	}
}

// Pages of this size are spliced, but not those that a step or the end of a row group divides.
func TestMiddlingSnappyPagesAreJoined(t *testing.T) {
	schema, err := parquet.NewSchema(
		&parquet.Node{Name: "text", Repetition: parquet.Optional, Type: parquet.ByteArray},
		&parquet.Node{Name: "list", Repetition: parquet.Repeated, Type: parquet.Int64})
	must(t, err)
	random, rows := rand.New(rand.NewPCG(1, 1)), make([]Group, 30_000)
	for i := range rows {
		rows[i] = Group{"list": []any{Plain(random.Int64N(1000)), Plain(int64(i)), Plain(int64(0))}[:1+random.IntN(3)]}
		if random.IntN(9) > 0 {
			rows[i]["text"] = strings.Repeat(Plain(random.Int32N(9000)), random.IntN(9))
		}
	}
	source := Write(t, schema, rows, Style{Properties: []arrow.WriterProperty{
		arrow.WithCompression(compress.Codecs.Snappy), arrow.WithDataPageSize(40 << 10), arrow.WithDictionaryDefault(false),
	}})
	data := rewritten(t, source, parquet.WriterOptions{Codec: parquet.Snappy, Budget: memory.Of(0)}, nil, 7000, 25_000)
	arrowReadsAs(t, data, Shred(schema, rows))
	footerBoundsHold(t, data)
}

// Writers that start with a dictionary keep even distinct values in one.
func TestADictionaryOfDistinctValuesIsSplicedWithItsRepeats(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for repeats, wantSplice := range map[int]bool{0: true, 12: true, 1500: false} {
		values := make([]string, 3000)
		for i := range values {
			values[i] = fmt.Sprint("customer ", random.Int64(), " of region ", random.IntN(9))
		}
		for range repeats {
			values[1000+random.IntN(2000)] = values[random.IntN(1000)]
		}
		data, want := oneColumn(t, parquet.Node{Type: parquet.ByteArray}, values,
			arrow.WithCompression(compress.Codecs.Snappy), arrow.WithDictionaryDefault(true))
		out := rewritten(t, data, parquet.WriterOptions{Codec: parquet.Snappy}, nil, 9999, 9999)
		arrowReadsAs(t, out, want)
		footerBoundsHold(t, out)
		// Another encoder's bytes can be in our file only if they were spliced.
		if spliced := bytes.Contains(out, data[200:5000]); spliced != wantSplice && snappy.EditsQuickly {
			t.Errorf("with %d repeats, spliced is %v", repeats, spliced)
		}
		dropped := parquet.NewRowMask(3000)
		dropped.Drop(2999)
		arrowReadsAs(t, rewritten(t, data, parquet.WriterOptions{Codec: parquet.Snappy}, dropped, 9999, 9999), Columns{want[0][:2999]})
	}
}

func TestATrimmedPageIsCopiedWithoutItsDroppedRows(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]string, 2000)
	for i := range values {
		values[i] = fmt.Sprintf(`{"rows":%d,"text":"%s"}`, random.Int64(), strings.Repeat("the same ", 30))
	}
	data, all := oneColumn(t, parquet.Node{Type: parquet.ByteArray}, values,
		arrow.WithCompression(compress.Codecs.Snappy), arrow.WithDictionaryDefault(false))
	file, err := parquet.OpenBytes(data, nil)
	must(t, err)
	page, err := file.Pages(0, file.Schema.Columns[0]).Next()
	must(t, err)
	keep, want := bytes.Repeat([]byte{1}, len(values)), slices.Clone(all[0])
	for _, row := range []int{1999, 1501, 1500, 0} {
		keep[row], want = 0, slices.Delete(want, row, row+1)
	}
	var out bytes.Buffer
	writer := parquet.NewWriter(&out, file.Schema, parquet.WriterOptions{Codec: parquet.Snappy})
	must(t, writer.Column(0).Write(new(parquet.Trimmer).Keep(file.Schema.Columns[0], page, keep)))
	must(t, writer.Close())
	arrowReadsAs(t, out.Bytes(), Columns{want})
	if middle := data[len(data)/2:][:2000]; !bytes.Contains(out.Bytes(), middle) && snappy.EditsQuickly {
		t.Error("the page was compressed again")
	}
}

func TestALocalTimestampAlsoHasTheOlderAnnotation(t *testing.T) {
	local := parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: parquet.Micros}
	data, _ := oneColumn(t, parquet.Node{Type: parquet.Int64, Logical: local}, []int64{1})
	reader, err := arrowfile.NewParquetReader(bytes.NewReader(rewritten(t, data, usual, nil, 9, 9)))
	must(t, err)
	stored := reader.MetaData().FileMetaData.Schema[1]
	if stored.GetConvertedType().String() != "TIMESTAMP_MICROS" || stored.LogicalType.TIMESTAMP.IsAdjustedToUTC {
		t.Errorf("the column is stored as %v", stored)
	}
}

package merge_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/merge"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
)

var schema, _ = parquet.NewSchema(
	&parquet.Node{Name: "a", Type: parquet.Int64, Repetition: parquet.Optional},
	&parquet.Node{Name: "b", Type: parquet.Int64, Repetition: parquet.Optional},
	&parquet.Node{Name: "text", Type: parquet.ByteArray, Repetition: parquet.Optional},
	&parquet.Node{Name: "list", Type: parquet.ByteArray, Repetition: parquet.Repeated},
)

// inputOf makes segments that each claim bytesPerRow.
func inputOf(rows []Group, segmentRows int, bytesPerRow int64) *merge.Segments {
	var input merge.Segments
	for part := range slices.Chunk(rows, segmentRows) {
		columns := Shred(schema, part)
		input = append(input, &merge.Segment{
			Amount: merge.Amount{Rows: int64(len(part)), Bytes: int64(len(part)) * bytesPerRow},
			Pages:  func(i int) parquet.PageSource { return &parquet.Pages{Page(schema.Columns[i], columns[i])} },
		})
	}
	return &input
}

func digestOf(t *testing.T, input merge.Input) merge.Digest {
	digest, err := merge.DigestOf(t.Context(), input, schema, 7, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

func pair(a, b int64) Group { return Group{"a": Plain(a), "b": Plain(b)} }

func list(values ...any) Group { return Group{"list": values} }

func TestTheDigestSeesEveryKindOfChange(t *testing.T) {
	for name, sides := range map[string][2][]Group{
		"one bit":                     {{pair(1, 2)}, {pair(1, 3)}},
		"values slipped between rows": {{pair(1, 2), pair(3, 4)}, {pair(1, 4), pair(3, 2)}},
		"columns swapped":             {{pair(1, 2)}, {pair(2, 1)}},
		"the same sum":                {{pair(1, 0), pair(3, 0)}, {pair(2, 0), pair(2, 0)}},
		"other duplicates":            {{pair(1, 1), pair(1, 1)}, {pair(2, 2), pair(2, 2)}},
		"null became zero":            {{{}}, {{"a": Plain(int64(0))}}},
		"null became empty":           {{{}}, {{"text": ""}}},
		"a list was reordered":        {{list("x", "y")}, {list("y", "x")}},
		"an element changed rows":     {{list("x", "y"), list("z")}, {list("x"), list("y", "z")}},
	} {
		if digestOf(t, inputOf(sides[0], 9, 1)) == digestOf(t, inputOf(sides[1], 9, 1)) {
			t.Errorf("it misses that %s", name)
		}
	}
}

type memoryOutput struct {
	buffers []*bytes.Buffer
	files   []merge.File
}

func (o *memoryOutput) Create() (io.Writer, error) {
	o.buffers = append(o.buffers, &bytes.Buffer{})
	return o.buffers[len(o.buffers)-1], nil
}

func (o *memoryOutput) Finish(file merge.File) error {
	o.files = append(o.files, file)
	return nil
}

func write(t *testing.T, input merge.Input, target, rowGroupRows int64) (files []*parquet.File, out *memoryOutput) {
	out = &memoryOutput{}
	err := merge.Write(t.Context(), input, out, merge.Options{
		Schema: schema, Writer: parquet.WriterOptions{Codec: parquet.Snappy, DictionaryBytes: parquet.UsualBytes},
		TargetBytes: target, RowGroupRows: rowGroupRows, HeldBytes: 1 << 20, Key: new(merge.Key(7)),
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, buffer := range out.buffers {
		file, err := parquet.OpenBytes(buffer.Bytes(), nil)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files, out
}

func randomRows(count int) []Group {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]Group, count)
	for i := range rows {
		rows[i] = Group{"a": Plain(random.Int64()), "text": strings.Repeat("ab", random.IntN(200)), "list": []any{"x", "y"}[:i%3]}
	}
	return rows
}

func TestTheDigestIgnoresOrderAndEncoding(t *testing.T) {
	rows := randomRows(40_000)
	files, out := write(t, inputOf(rows, 777, 10), 1<<30, 1<<30)
	stored := &merge.Segments{{
		Amount: merge.Amount{Rows: files[0].Rows()},
		Pages:  func(i int) parquet.PageSource { return files[0].Pages(0, files[0].Schema.Columns[i]) },
	}}
	slices.Reverse(rows)
	if want := digestOf(t, inputOf(rows, 5000, 1)); out.files[0].Digest != want || digestOf(t, stored) != want {
		t.Error("the digests differ")
	}
}

func TestFilesAreCutByBytesWritten(t *testing.T) {
	rows := randomRows(30_000)
	// Inputs that grow, stay as they are, and shrink tenfold.
	for _, bytesPerRow := range []int64{4, 12, 120} {
		for _, target := range []int64{30_000, 100_000, 250_000, 320_000} {
			files, out := write(t, inputOf(rows, 500, bytesPerRow), target, 1<<30)
			var total int64
			for i, file := range out.files {
				share, remainder := float64(file.Size)/float64(target), i == len(files)-1
				if total += files[i].Rows(); share > 1.25 || share < 0.5 && !remainder {
					t.Errorf("%d bytes a row, target %d: file %d of %d is %.2f targets", bytesPerRow, target, i+1, len(files), share)
				}
			}
			if total != int64(len(rows)) {
				t.Errorf("%d rows were written", total)
			}
		}
	}
}

func TestRowGroupsAreEven(t *testing.T) {
	for rows, want := range map[int][]int64{2000: {1000, 1000}, 2001: {667, 667, 667}, 999: {999}} {
		files, _ := write(t, inputOf(randomRows(rows), 70, 10), 1<<30, 1000)
		var got []int64
		for _, group := range files[0].RowGroups {
			got = append(got, group.Rows)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d rows gave row groups of %v", rows, got)
		}
	}
}

func TestAColumnOfTheWrongLengthIsAnError(t *testing.T) {
	for _, claimed := range []int64{4, 6} {
		input := inputOf(randomRows(5), 5, 1)
		(*input)[0].Rows = claimed
		if _, err := merge.DigestOf(t.Context(), input, schema, 7, 1<<20); err == nil {
			t.Errorf("five rows passed for %d", claimed)
		}
	}
}

// A lone column is always the one that holds the others up, so from its second batch on it is read ahead.
func TestAColumnThatIsReadAheadGivesTheSameRowsAndErrors(t *testing.T) {
	lone, _ := parquet.NewSchema(&parquet.Node{Name: "a", Type: parquet.Int64, Repetition: parquet.Optional})
	rows := make([]Group, 1000)
	for i := range rows {
		rows[i] = pair(int64(i), 0)
	}
	digest := func(input merge.Input) (merge.Digest, error) { return merge.DigestOf(t.Context(), input, lone, 7, 95) }
	want, _ := digest(inputOf(rows, len(rows), 1))
	if got, err := digest(inputOf(rows, 10, 1)); err != nil || got != want || got.Rows != 1000 {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	input := inputOf(rows, 10, 1)
	(*input)[53].Name, (*input)[53].Pages = "empty", func(int) parquet.PageSource { return &parquet.Pages{} }
	if _, err := digest(input); err == nil || err.Error() != "read empty: column a ends early" {
		t.Errorf("a segment without pages gave %v", err)
	}
}

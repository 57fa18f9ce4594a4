package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/memory/memorytest"
	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/refusal"
)

// scan decodes the first pages of every chunk, checks that their parts agree, and gives the size of their values.
func scan(t *testing.T, file *parquet.File, err error) (size int64, _ error) {
	const mostEntries = 1 << 20
	if err != nil {
		return 0, err
	}
	entries := 0
	for group := range file.RowGroups {
		for _, column := range file.Schema.Columns {
			source := file.Pages(group, column)
			for err == nil && entries < mostEntries {
				var page *parquet.Page
				if page, err = source.Next(); err == nil {
					checkPage(t, column, page)
					size, entries = size+page.ExpandedBytes(), entries+page.Entries
				}
			}
			if source.Close(); err != nil && !errors.Is(err, io.EOF) {
				return 0, err
			}
			err = nil
		}
	}
	return size, nil
}

func checkPage(t *testing.T, column *parquet.Column, page *parquet.Page) {
	rows, values := page.Entries, page.Entries
	if column.MaxRep > 0 {
		rows = bytes.Count(page.Rep[:page.Entries], []byte{0})
	}
	if len(page.Def) > 0 {
		values = bytes.Count(page.Def[:page.Entries], []byte{column.MaxDef})
	}
	if page.Rows != rows || rows == 0 || page.RepLevel(0) != 0 || page.Len() != values {
		t.Fatalf("a page has %d rows and %d values, but levels for %d and %d", page.Rows, page.Len(), rows, values)
	}
	for i := range min(values, 1000) {
		if size := len(page.Value(i)); column.Width() != 0 && size != column.Width() {
			t.Fatalf("a value of %s has %d bytes", column.Type, size)
		}
	}
}

func scanBothWays(t *testing.T, data []byte) error {
	file, err := parquet.OpenBytes(data, nil)
	size, err := scan(t, file, err)
	file, rangedErr := parquet.Open(bytes.NewReader(data), int64(len(data)), &parquet.SchemaCache{})
	rangedSize, rangedErr := scan(t, file, rangedErr)
	if size != rangedSize || (err == nil) != (rangedErr == nil) {
		t.Fatalf("read whole: %d, %v; read in ranges: %d, %v", size, err, rangedSize, rangedErr)
	}
	for _, err := range []error{err, rangedErr} {
		if err != nil && !errors.Is(err, parquet.ErrCorrupt) && !refusal.Is(err) {
			t.Fatalf("the error does not say that the file is at fault: %v", err)
		}
	}
	return err
}

func FuzzFile(f *testing.F) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 7))
		schema, err := parquet.NewSchema(randomNode(random, "a", 1))
		if err != nil {
			f.Fatal(err)
		}
		rows := make([]Group, 12)
		for i := range rows {
			rows[i] = randomValue(random, schema.Root, 5).(Group)
		}
		f.Add(Write(f, schema, rows, RandomStyle(random, schema)))
	}
	f.Add(Repetitive(100, 3, "a", "b"))
	f.Fuzz(func(t *testing.T, data []byte) {
		memorytest.Cap(t, 512<<20)
		_ = scanBothWays(t, data)
	})
}

func TestBombsAreRefusedBeforeTheyExpand(t *testing.T) {
	for name, bomb := range Bombs() {
		t.Run(name, func(t *testing.T) {
			memorytest.Cap(t, 100<<20)
			if err := scanBothWays(t, bomb.Data); err == nil || !strings.Contains(err.Error(), bomb.Cause) {
				t.Errorf("got %v, want %q", err, bomb.Cause)
			}
		})
	}
}

func TestTheClaimsOfAFilesColumnsAddUpUntilTheyAreClosed(t *testing.T) {
	memorytest.Cap(t, 256<<20)
	file, err := parquet.OpenBytes(Repetitive(10<<20, 1, "c"), nil)
	must(t, err)
	open := func() (parquet.PageSource, error) {
		source := file.Pages(0, file.Schema.Columns[0])
		_, err := source.Next()
		return source, err
	}
	first, err := open()
	must(t, err)
	second, err := open()
	if !refusal.Is(err) {
		t.Errorf("a second page of 40 MiB gave %v", err)
	}
	first.Close()
	second.Close()
	third, err := open()
	must(t, err)
	third.Close()
}

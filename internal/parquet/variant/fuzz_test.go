package variant_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/memory/memorytest"
	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/parquet/variant"
)

func unshredded(root *parquet.Node, columns Columns) parquet.PageSource {
	return variant.Unshred(root, func(column *parquet.Column) parquet.PageSource {
		return &parquet.Pages{Page(column, columns[column.Index])}
	})
}

// Each three bytes of damage choose a column and an entry, and give that other levels.
func FuzzUnshred(f *testing.F) {
	f.Add(names, onlyB, []byte{})
	f.Add(names, onlyA, []byte{2, 0, 1})
	f.Add("\x41\x02\x00\x00\x00\x01\x00\x02\x00ac", "\x56\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x04", []byte{4, 1, 0x83})
	root, schema := document()
	f.Fuzz(func(t *testing.T, metadata, rest string, damage []byte) {
		memorytest.Cap(t, uint64(16<<20+1000*(len(metadata)+len(rest))))
		list := []any{Group{"element": Group{"typed_value": "hi"}}, Group{"element": Group{"value": rest}}}
		row := Group{"doc": Group{"metadata": metadata, "value": rest, "typed_value": Group{
			"a": Group{"typed_value": Plain(int64(7))}, "c": Group{"typed_value": Group{"list": list}},
		}}}
		columns := Shred(schema, []Group{row, {}, row})
		for ; len(damage) >= 3; damage = damage[3:] {
			column := schema.Columns[int(damage[0])%len(columns)]
			entry := &columns[column.Index][int(damage[1])%len(columns[column.Index])]
			entry.Rep, entry.Def = min(damage[2]>>7, column.MaxRep), min(damage[2]&15, column.MaxDef)
			if column.Width() > 0 {
				entry.Value = Plain(int64(7))
			}
		}
		if got, err := Entries(schema.Columns[0], unshredded(root, columns)); err == nil && len(got) != 3 {
			t.Errorf("3 rows became %d", len(got))
		}
	})
}

func TestLongValuesComeInPagesOfTheUsualSize(t *testing.T) {
	root, schema := document()
	long := strings.Repeat("x", parquet.UsualBytes/2)
	rows := slices.Repeat([]Group{{"doc": Group{"metadata": names, "value": long}}}, 5)
	if page, err := unshredded(root, Shred(schema, rows)).Next(); err != nil || page.Rows != 2 {
		t.Fatalf("the first page: %v", err)
	}
	got, err := Entries(schema.Columns[0], unshredded(root, Shred(schema, rows)))
	if err != nil || !slices.Equal(got, slices.Repeat([]Entry{{Def: 1, Value: long}}, 5)) {
		t.Errorf("got %d values, %v", len(got), err)
	}
}

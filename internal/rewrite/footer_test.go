package rewrite_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
)

func (b *table) openWithArrow(add *delta.Add) *arrowfile.Reader {
	b.t.Helper()
	reader, err := arrowfile.NewParquetReader(bytes.NewReader([]byte(b.Read(add.Path))))
	Must(b.t, err)
	return reader
}

func withFilter(distinct int64) []arrow.WriterProperty {
	return []arrow.WriterProperty{arrow.WithBloomFilterEnabled(true), arrow.WithBloomFilterNDV(distinct), arrow.WithBloomFilterFPP(0.01)}
}

func TestBloomFiltersAreRebuiltForEachRowGroup(t *testing.T) {
	const fileRows, groupRows = 3000, 6000
	for name, repeats := range map[string]int{"distinct values": 1, "a dictionary": 10} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, Struct(Column("c", "string")))
			value := func(row int) string { return fmt.Sprint("key ", row/repeats) }
			for file := range 4 {
				b.addSeries(utf8Text, file*fileRows, fileRows, value, withFilter(100_000)...)
			}
			result, err := b.rewriteVia(b.Store, rewrite.Options{RowGroupRows: groupRows})
			Must(t, err)
			Equal(t, "dropped", len(result.Dropped), 0)
			for group := range 2 {
				filters, err := b.openWithArrow(&result.Added[0]).GetBloomFilterReader().RowGroup(group)
				Must(t, err)
				filter, err := filters.GetColumnBloomFilter(0)
				Must(t, err)
				var passed [2]int
				for row := range 2 * groupRows {
					if filter.CheckHash(metadata.GetHash(filter.Hasher(), arrow.ByteArray(value(row)))) {
						passed[row/groupRows]++
					}
				}
				if passed[group] != groupRows || passed[1-group] > groupRows/40 || filter.Size() > int64(3*groupRows/repeats) {
					t.Errorf("filter %d, of %d bytes, lets %v of each row group's values pass", group, filter.Size(), passed)
				}
			}
		})
	}
}

func TestABloomFilterThatFewInputsHaveIsDroppedAndReported(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "long")))
	b.addSeries(long, 0, 10, serialNumber, withFilter(10)...)
	b.addSeries(long, 10, 20_000, serialNumber, arrow.WithEncoding(arrow.Encodings.DeltaBinaryPacked))
	result := b.rewrite()
	Equal(t, "dropped", result.Dropped, []string{"the bloom filter of column c"})
	Equal(t, "filter", b.footer(&result.Added[0]).RowGroups[0].Chunks[0].FilterSize, 0)
}

func TestSortingColumnsStayOnlyIfTheMergedRowsAreSorted(t *testing.T) {
	for name, test := range map[string]struct {
		secondStart int64
		want        []arrow.SortingColumn
		dropped     []string
	}{
		"the ranges follow each other": {10, []arrow.SortingColumn{{ColumnIdx: 1, NullsFirst: true}}, nil},
		"the ranges overlap":           {5, nil, []string{"the sorting columns"}},
	} {
		t.Run(name, func(t *testing.T) {
			// The files lack the first column, so the key has another index in the output.
			b := newTable(t, Legacy, Struct(Column("added", "long"), Column("c", "long")))
			for _, first := range []int64{0, test.secondStart} {
				b.addSeries(long, int(first), 10, serialNumber, arrow.WithSortingColumns([]arrow.SortingColumn{{NullsFirst: true}}))
			}
			result := b.rewrite()
			if got := b.openWithArrow(&result.Added[0]).MetaData().RowGroup(0).SortingColumns(); !slices.Equal(got, test.want) {
				t.Errorf("the order is %v", got)
			}
			Equal(t, "dropped", fmt.Sprint(result.Dropped), fmt.Sprint(test.dropped))
		})
	}
}

func TestFooterKeysStayOnlyWhereTheyAreTrue(t *testing.T) {
	type keys = map[string]string
	const spark = "org.apache.spark.sql.parquet.row.metadata"
	geo := func(box, crs, kinds string) string {
		return `{"columns":{"c":{` + box + `"crs":"` + crs + `","geometry_types":[` + kinds + `]}},"primary_column":"c"}`
	}
	pandas := func(indexes string) string { return `{"columns":[],"index_columns":[` + indexes + `]}` }
	described := keys{"ARROW:schema": "a", "parquet.avro.schema": "v", spark: "s", "pandas": pandas(`"c"`), "owner": "me"}
	one, added := Struct(Column("c", "long")), Struct(Column("c", "long"), Column("added", "long"))
	for name, test := range map[string]struct {
		schema        string
		stored        parquet.Node
		first, second keys
		want          keys
		dropped       []string
	}{
		"all alike":          {one, long, described, described, described, nil},
		"a column was added": {added, long, described, described, keys{"pandas": pandas(`"c"`), "owner": "me"}, []string{"ARROW:schema", spark, "parquet.avro.schema"}},
		"a type was widened": {one, parquet.Node{Type: parquet.Int32}, described, described, keys{"owner": "me"}, []string{"ARROW:schema", spark, "pandas", "parquet.avro.schema"}},
		"values differ":      {one, long, keys{"run": "1", "first": ""}, keys{"run": "2", "second": ""}, keys{}, []string{"first", "run", "second"}},
		"V-Order":            {one, long, keys{"com.microsoft.parquet.vorder.level": "9"}, keys{"com.microsoft.parquet.vorder.level": "9"}, keys{}, nil},
		"a range index": {
			one, long,
			keys{"pandas": pandas(`{"kind":"range","stop":1}`), "ARROW:schema": "a"}, keys{"pandas": pandas(`{"kind":"range","stop":1}`), "ARROW:schema": "a"},
			keys{"pandas": pandas("")}, []string{"ARROW:schema"},
		},
		"boxes are joined": {
			one, long, keys{"geo": geo(`"bbox":[0,5,1,6],`, "x", `"Polygon"`)}, keys{"geo": geo(`"bbox":[-2.5,5.5,0,9],`, "x", `"Point"`)},
			keys{"geo": geo(`"bbox":[-2.5,5,1,9],`, "x", `"Point","Polygon"`)}, nil,
		},
		"a box crosses the antimeridian": {
			one, long, keys{"geo": geo(`"bbox":[170,5,-170,6],`, "x", "")}, keys{"geo": geo(`"bbox":[0,5,1,6],`, "x", `"Point"`)},
			keys{"geo": geo("", "x", "")}, nil,
		},
		"reference systems differ": {one, long, keys{"geo": geo("", "x", "")}, keys{"geo": geo("", "y", "")}, keys{}, []string{"geo"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, test.schema)
			for _, stored := range []keys{test.first, test.second} {
				b.add(schemaOf(optional("c", test.stored)), []pt.Group{{}}, pt.Style{KeyValues: stored})
			}
			result := b.rewrite()
			got := maps.Clone(b.footer(&result.Added[0]).KeyValues)
			delete(got, "org.apache.spark.version")
			Equal(t, "keys", fmt.Sprint(got), fmt.Sprint(test.want))
			var dropped []string
			for _, key := range test.dropped {
				dropped = append(dropped, fmt.Sprintf("the footer key %q", key))
			}
			Equal(t, "dropped", fmt.Sprint(result.Dropped), fmt.Sprint(dropped))
		})
	}
}

package rewrite_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/scan"
)

const versionKey = "org.apache.spark.version"

var (
	sparkVersion = map[string]string{versionKey: "4.1.2"}
	noStatistics = []arrow.WriterProperty{arrow.WithStats(false)}
	one          = pt.Plain(int64(1))
)

func required(name string, node parquet.Node) *parquet.Node {
	node.Name, node.Repetition = name, parquet.Required
	return &node
}

func groupOf(members ...*parquet.Node) parquet.Node {
	return parquet.Node{Group: true, Children: members}
}

func listOf(element *parquet.Node) parquet.Node {
	repeated := &parquet.Node{Name: "list", Group: true, Repetition: parquet.Repeated, Children: []*parquet.Node{element}}
	return parquet.Node{Group: true, Logical: parquet.Logical{Kind: parquet.LogicalList}, Children: []*parquet.Node{repeated}}
}

func notNull(column string) string {
	last := strings.LastIndex(column, `"nullable":true`)
	return column[:last] + strings.Replace(column[last:], "true", "false", 1)
}

func (b *table) addTwice(schema *parquet.Schema, rows ...pt.Group) {
	b.t.Helper()
	for range 2 {
		b.add(schema, rows, pt.Style{})
	}
}

// converge rewrites the table, checks that a second run commits nothing, and returns the new files.
func (b *table) converge() []delta.Add {
	b.t.Helper()
	first := b.rewrite()
	if len(b.Live()) > 1 {
		Equal(b.t, "version after a second run", b.rewrite().Version, first.Version)
	}
	return first.Added
}

// contents lists a file's leaves, with the definition level of each entry and the highest one possible.
func (b *table) contents(add *delta.Add) string {
	var leaves []string
	columns := b.footer(add).Schema.Columns
	for i, entries := range b.columns(add) {
		var levels []uint8
		for _, entry := range entries {
			levels = append(levels, entry.Def)
		}
		leaves = append(leaves, fmt.Sprintf("%s%v/%d", columns[i], levels, columns[i].MaxDef))
	}
	return strings.Join(leaves, " ")
}

func (b *table) liveContents() (contents []string) {
	for _, add := range b.Live() {
		contents = append(contents, b.contents(add))
	}
	slices.Sort(contents)
	return contents
}

// withDefault has two files that lack the column c, and two that hold it.
func withDefault(t *testing.T, expression string) *table {
	b := newTable(t, Legacy, Struct(Column("id", "long"), Column("c", "long", `"EXISTS_DEFAULT":`+JSON(expression))))
	for id := range int64(2) {
		b.add(schemaOf(optional("id", long)), []pt.Group{{"id": pt.Plain(9 - id)}}, pt.Style{})
		b.add(schemaOf(optional("id", long), optional("c", long)), []pt.Group{{"id": one}}, pt.Style{})
	}
	return b
}

func TestAMissingColumnWithADefaultStaysAbsent(t *testing.T) {
	for _, expression := range []string{"42", "'null'", "CAST(NULL AS INT) IS NULL"} {
		b := withDefault(t, expression)
		b.converge()
		Equal(t, expression, b.liveContents(), []string{"id[1 1]/1", "id[1 1]/1 c[0 0]/1"})
	}
	for _, expression := range []string{"NULL", "CAST(NULL AS DECIMAL(9,2))"} {
		b := withDefault(t, expression)
		b.converge()
		Equal(t, expression, b.liveContents(), []string{"id[1 1 1 1]/1 c[0 0 0 0]/1"})
	}
}

func TestAnAbsentColumnGetsNoStatisticsEvenIfTheRowsAreSortedByIt(t *testing.T) {
	for name, test := range map[string]struct {
		by  [][]string
		ids []int64
	}{
		"alone":        {[][]string{{"c"}}, []int64{9, 8}},
		"with another": {[][]string{{"c"}, {"id"}}, []int64{8, 9}},
	} {
		b := withDefault(t, "42")
		b.restate(`{"minValues":{"id":8},"maxValues":{"id":9}}`)
		result, err := b.rewriteVia(b.Store, rewrite.Options{Rules: b.sortingBy(test.by...)})
		Must(t, err)
		Equal(t, name, b.liveContents(), []string{"id[1 1]/1", "id[1 1]/1 c[0 0]/1"})
		lacking := &result.Added[0]
		Equal(t, name, longsOf(b.columns(lacking)[0]), test.ids)
		Equal(t, name, lacking.Stats, `{"numRecords":2,"minValues":{"id":8},"maxValues":{"id":9},"nullCount":{"id":0}}`)
	}
}

func TestAMissingNestedFieldWithADefaultStaysAbsent(t *testing.T) {
	item := Struct(Column("a", "long"), Column("b", "long", `"EXISTS_DEFAULT":"42"`), Column("c", "long"))
	b := newTable(t, Legacy, Struct(Column("s", item), Column("l", `{"type":"array","containsNull":true,"elementType":`+item+"}")))
	b.addTwice(schemaOf(optional("s", groupOf(optional("a", long))), optional("l", listOf(optional("element", groupOf(optional("a", long)))))),
		pt.Group{"s": pt.Group{"a": one}, "l": pt.Group{"list": []any{pt.Group{"element": pt.Group{}}}}})
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{"s.a[2 2]/2 s.c[1 1]/2 l.list.element.a[3 3]/4 l.list.element.c[3 3]/4"})
}

func TestAStructWithNoneOfItsFieldsStaysSo(t *testing.T) {
	mapping := func(id int) []string {
		return []string{fmt.Sprintf(`"delta.columnMapping.id":%d,"delta.columnMapping.physicalName":"col-%[1]d"`, id)}
	}
	mapped := func(id int32, node parquet.Node) *parquet.Node {
		node.FieldID = &id
		return optional(fmt.Sprint("col-", id), node)
	}
	for _, mode := range []string{"name", "id"} {
		schema := Struct(Column("s", Struct(Column("b", "long", mapping(3)...)), mapping(1)...))
		b := newTable(t, Features("+columnMapping"), schema, "delta.columnMapping.mode="+mode)
		b.addTwice(schemaOf(mapped(1, groupOf(mapped(2, long)))), pt.Group{"col-1": pt.Group{"col-2": one}}, pt.Group{})
		b.addTwice(schemaOf(mapped(1, groupOf(mapped(3, long)))), pt.Group{"col-1": pt.Group{}})
		for _, add := range b.converge() {
			holds, err := scan.HoldsDroppedColumns(t.Context(), b.Latest(), &add)
			Must(t, err)
			Equal(t, "holds dropped columns", holds, false)
		}
		Equal(t, mode, b.liveContents(), []string{"col-1._laketune_placeholder[1 0 1 0]/2", "col-1.col-3[1 1]/2"})
	}
}

func TestANameInAnotherLetterCaseKeepsItsSpelling(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "long")))
	b.addTwice(schemaOf(optional("C", long)), pt.Group{"C": one})
	b.addTwice(schemaOf(optional("c", long)), pt.Group{})
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{"C[1 1]/1", "c[0 0]/1"})
}

func TestNotNullFieldsAreRequiredUnlessAFileHoldsNulls(t *testing.T) {
	b := newTable(t, Legacy, Struct(
		Column("s", Struct(notNull(Column("a", "long")))),
		Column("l", `{"type":"array","containsNull":false,"elementType":"long"}`),
	))
	stored := func(field func(string, parquet.Node) *parquet.Node) *parquet.Schema {
		return schemaOf(optional("s", groupOf(field("a", long))), optional("l", listOf(field("element", long))))
	}
	rows := []pt.Group{{"s": pt.Group{"a": one}, "l": pt.Group{"list": []any{pt.Group{"element": one}}}}, {}}
	b.add(stored(optional), rows, pt.Style{})
	b.addTwice(stored(optional), pt.Group{"s": pt.Group{}})
	b.add(stored(required), rows, pt.Style{})
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{"s.a[1 0 1 0]/1 l.list.element[2 0 2 0]/2", "s.a[1 1]/2 l.list.element[0 0]/2"})
}

func TestListElementsAreNamedAsDeltaRSNamesThemWhereItWrites(t *testing.T) {
	for _, test := range []struct{ first, second, engine, want string }{
		{"element", "element", "Apache-Spark/4.1.2", "element"},
		{"item", "element", "Apache-Spark/4.1.2", "item"},
		{"element", "item", "delta-rs:py-1.2.1", "item"},
	} {
		b := newTable(t, Legacy, Struct(Column("l", `{"type":"array","containsNull":true,"elementType":"long"}`)))
		for _, name := range []string{test.first, test.second} {
			b.add(schemaOf(optional("l", listOf(optional(name, long)))), []pt.Group{{"l": pt.Group{"list": []any{pt.Group{name: one}}}}}, pt.Style{})
		}
		b.WriteCommit(3, `{"commitInfo":{"operation":"WRITE","engineInfo":`+JSON(test.engine)+"}}")
		b.converge()
		Equal(t, "contents", b.liveContents(), []string{"l.list." + test.want + "[3 3]/3"})
	}
}

func TestANullInANotNullColumnDoesNotStopTheOtherFiles(t *testing.T) {
	b := newTable(t, Legacy, Struct(notNull(Column("c", "long"))))
	b.add(schemaOf(required("c", long)), []pt.Group{{"c": one}}, pt.Style{})
	b.add(schemaOf(optional("c", long)), []pt.Group{{"c": one}}, pt.Style{Properties: noStatistics})
	b.add(schemaOf(optional("c", long)), []pt.Group{{}}, pt.Style{})
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{"c[0 0]/0", "c[0]/1"})
}

func TestOldValuesWithoutASparkVersionGetNone(t *testing.T) {
	const lastOldDay, lastOldDayOfTimestamps = -141428, -25568
	for _, test := range []struct {
		of      string
		form    form
		lastOld int64
		oldType parquet.PhysicalType
	}{
		{"date", dateForm, lastOldDay, parquet.Int32},
		{"timestamp", forms["timestamp"][0], lastOldDayOfTimestamps, parquet.Int64},
		{"timestamp", forms["timestamp"][1], lastOldDayOfTimestamps, parquet.Int64},
		{"timestamp", int96Form, lastOldDayOfTimestamps, parquet.Int96},
	} {
		b := newTable(t, Features("+deletionVectors"), Struct(Column("c", test.of)))
		schema := schemaOf(optional("c", test.form.node))
		modern, old := pt.Group{"c": plain(test.form.spell(test.lastOld + 1))}, pt.Group{"c": plain(test.form.spell(test.lastOld))}
		b.add(schema, []pt.Group{modern, old}, pt.Style{RowGroupRows: 1})
		b.add(schema, []pt.Group{old}, pt.Style{Properties: noStatistics})
		b.add(schema, []pt.Group{old}, pt.Style{KeyValues: sparkVersion})
		b.add(schema, []pt.Group{modern}, pt.Style{})
		b.add(schema, []pt.Group{modern}, pt.Style{Properties: noStatistics})
		b.add(schema, []pt.Group{modern, old}, pt.Style{RowGroupRows: 1}, 1)
		added := b.converge()
		Equal(t, "files", len(added), 2)
		unversioned, versioned := b.footer(&added[0]), b.footer(&added[1])
		Equal(t, "old file", []any{unversioned.Rows(), unversioned.KeyValues[versionKey], unversioned.Schema.Columns[0].Type}, []any{int64(3), "", test.oldType})
		Equal(t, "other file", []any{versioned.Rows(), versioned.KeyValues[versionKey]}, []any{int64(4), "3.5.0"})
	}
}

func TestADroppedColumnDoesNotDecideTheCalendar(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "long")))
	schema, rows := schemaOf(optional("c", long), optional("dropped", dateForm.node)), []pt.Group{{"dropped": pt.Plain(int32(-719164))}}
	for _, keys := range []map[string]string{{versionKey: "2.4.8"}, nil, sparkVersion} {
		b.add(schema, rows, pt.Style{KeyValues: keys})
	}
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{"c[0 0 0]/1"})
}

func TestOldLocalTimestampsNeedNoCalendar(t *testing.T) {
	b := newTable(t, Features("+timestampNtz"), Struct(Column("c", "timestamp_ntz")))
	local := forms["timestamp_ntz"][0]
	b.addValues(local.node, nil, local.spell(-719162))
	b.addValues(local.node, sparkVersion, local.spell(1))
	b.converge()
	Equal(t, "values", b.onlyColumn(0), []int64{-719162 * parquet.MicrosPerDay, parquet.MicrosPerDay})
}

func TestAWidenedDateStaysADateWhereTheCalendarMatters(t *testing.T) {
	for _, keys := range []map[string]string{nil, {versionKey: "2.4.8"}} {
		b := newTable(t, Features("+timestampNtz", "+typeWidening"), Struct(Column("c", "timestamp_ntz")))
		for _, day := range []int32{-719164, -141428, -141427, 1} {
			b.addValues(dateForm.node, keys, day)
		}
		added := b.converge()
		Equal(t, "files", len(added), 2)
		Equal(t, "old days", longsOf(b.columns(&added[0])[0]), []int64{-719164, -141428})
		Equal(t, "old type", b.footer(&added[0]).Schema.Columns[0].Logical, dateForm.node.Logical)
		Equal(t, "old statistics name the column", strings.Contains(added[0].Stats, `"c"`), false)
		Equal(t, "modern microseconds", longsOf(b.columns(&added[1])[0]), []int64{-141427 * parquet.MicrosPerDay, parquet.MicrosPerDay})
	}
}

func shreddedAs(typed parquet.Node) *parquet.Schema {
	binary := parquet.Node{Type: parquet.ByteArray}
	return schemaOf(optional("v", groupOf(required("metadata", binary), optional("value", binary), optional("typed_value", typed))))
}

func TestVariantsStayShreddedWhereEnginesWouldRebuildThemDifferently(t *testing.T) {
	const noNames, disputedNames = "\x01\x00\x00", "\x01\x02\x00\x04\x07😀Ｉ"
	b := newTable(t, Features("+variantType", "+variantShredding"), Struct(Column("v", `{"type":"variant"}`)))
	b.addTwice(shreddedAs(long), pt.Group{"v": pt.Group{"metadata": disputedNames, "typed_value": one}}, pt.Group{})
	b.addTwice(shreddedAs(dateForm.node), pt.Group{"v": pt.Group{"metadata": noNames, "typed_value": pt.Plain(int32(-719164))}})
	b.add(shreddedAs(long), []pt.Group{{"v": pt.Group{"metadata": noNames, "typed_value": one}}}, pt.Style{})
	b.add(shreddedAs(dateForm.node), []pt.Group{{"v": pt.Group{"metadata": noNames, "typed_value": pt.Plain(int32(1))}}}, pt.Style{})
	b.converge()
	Equal(t, "contents", b.liveContents(), []string{
		"v.metadata[1 0 1 0]/1 v.value[1 0 1 0]/2 v.typed_value[2 0 2 0]/2",
		"v.metadata[1 1]/1 v.value[1 1]/2 v.typed_value[2 2]/2",
		"v.value[1 1]/1 v.metadata[1 1]/1",
	})
}

func TestTheVariantAnnotationIsKeptWhereFilesHaveIt(t *testing.T) {
	b := newTable(t, Features("+variantType", "+variantShredding"), Struct(Column("v", "variant")))
	kinds := []parquet.LogicalKind{parquet.LogicalVariant, parquet.LogicalNone}
	for _, kind := range kinds {
		schema := shreddedAs(long)
		schema.Find("v").Logical.Kind = kind
		b.addTwice(schema, pt.Group{"v": pt.Group{"metadata": "\x01\x00\x00", "typed_value": one}})
	}
	var got []parquet.LogicalKind
	for _, add := range b.converge() {
		got = append(got, b.footer(&add).Schema.Find("v").Logical.Kind)
	}
	Equal(t, "annotations", got, kinds)
}

func TestAPartitionTimestampIsNeverGivenAZone(t *testing.T) {
	const eight = 8 * 3600_000_000
	instant := forms["timestamp"][0].node
	for name, test := range map[string]struct {
		text   string
		stored *parquet.Schema
		want   []int64
	}{
		"in the file":    {"1970-01-01 00:00:00", schemaOf(optional("c", long), optional("at", instant)), []int64{1, eight}},
		"with a zone":    {"1970-01-01T08:00:00.000000Z", schemaOf(optional("c", long)), []int64{1, eight}},
		"without a zone": {"1970-01-01 00:00:00", schemaOf(optional("c", long)), []int64{1}},
	} {
		metadata := MetadataOf(Struct(Column("c", "long"), Column("at", "timestamp")), []string{"at"}, "delta.writePartitionColumnsToParquet=true")
		b := &table{Table: New(t, Legacy, metadata), t: t}
		b.Write("old.parquet", string(pt.Write(t, test.stored, []pt.Group{{"c": one, "at": pt.Plain(int64(eight))}}, pt.Style{})))
		b.WriteCommit(1, Add("old.parquet", `"partitionValues":{"at":`+JSON(test.text)+"}"))
		path, err := url.PathUnescape(b.rewrite().Added[0].Path)
		Must(t, err)
		Equal(t, name, longsOf(slices.Concat(b.columns(&delta.Add{Path: path})...)), test.want)
	}
}

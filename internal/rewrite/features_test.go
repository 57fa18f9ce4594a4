package rewrite_test

import (
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/scan"
)

func longsOf(entries []pt.Entry) (values []int64) {
	for _, entry := range entries {
		values = append(values, parquet.Integer([]byte(entry.Value)))
	}
	return values
}

func (b *table) onlyColumn(i int) []int64 {
	Equal(b.t, "files", len(b.Live()), 1)
	return longsOf(b.columns(b.Live()[0])[i])
}

func TestINT96ReachesTheYear9999(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "timestamp")))
	b.addValues(int96Form.node, sparkVersion, pt.Plain(int64(86399_999999_000))+pt.Plain(int32(5373484)), int96Form.spell(-719162))
	b.rewrite()
	Equal(t, "values", b.onlyColumn(0), []int64{time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC).UnixMicro(), time.Time{}.UnixMicro()})
	Equal(t, "footer keys", b.footer(b.Live()[0]).KeyValues, map[string]string{"org.apache.spark.version": "3.5.0"})
}

func TestATimestampOfAnUnknownUnitIsRefused(t *testing.T) {
	var data strings.Builder
	schema := schemaOf(optional("c", parquet.Node{Type: parquet.Int64, Logical: parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: parquet.Nanos + 1}}))
	writer := parquet.NewWriter(&data, schema, parquet.WriterOptions{})
	Must(t, writer.Column(0).Write(&parquet.Page{Rows: 1, Entries: 1, Values: parquet.Values{Width: 8, Data: make([]byte, 8)}}))
	Must(t, writer.Close())
	b := newTable(t, Legacy, Struct(Column("c", "timestamp")))
	b.Write("a", data.String())
	b.WriteCommit(1, Add("a"))
	_, err := b.rewriteVia(b.Store, rewrite.Options{})
	Fails(t, err, "cannot be read as timestamp")
}

func TestFilesAreMergedOnlyWithTheirOwnCalendar(t *testing.T) {
	const version, legacy = "org.apache.spark.version", "org.apache.spark.legacyDateTime"
	b := newTable(t, Legacy, Struct(Column("c", "date")))
	b.addValues(dateForm.node, map[string]string{version: "2.4.8"}, int32(-719164))
	b.addValues(dateForm.node, map[string]string{version: "4.1.2"}, int32(-719162))
	b.addValues(dateForm.node, map[string]string{version: "4.1.2", legacy: ""}, int32(0))
	b.addValues(dateForm.node, nil, int32(1))
	added := b.rewrite().Added
	Equal(t, "files", len(added), 2)
	Equal(t, "legacy keys", b.footer(&added[0]).KeyValues, map[string]string{version: "3.5.0", legacy: ""})
	Equal(t, "legacy days", longsOf(b.columns(&added[0])[0]), []int64{-719164, 0})
	Equal(t, "legacy statistics", added[0].Stats, `{"numRecords":2,"minValues":{"c":"0001-01-01"},"maxValues":{"c":"1970-01-01"},"nullCount":{"c":0}}`)
	Equal(t, "proleptic days", longsOf(b.columns(&added[1])[0]), []int64{-719162, 1})
	Equal(t, "files that a second run adds", len(b.rewrite().Added), 0)
}

func TestLegacyTimestampsKeepTheirTypeAndZone(t *testing.T) {
	keys := map[string]string{"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyINT96": "", "org.apache.spark.timeZone": "Asia/Tokyo"}
	b := newTable(t, Legacy, Struct(Column("c", "timestamp")))
	b.addValues(int96Form.node, keys, int96Form.spell(-719164))
	b.addValues(int96Form.node, keys, int96Form.spell(1))
	want := b.rows()
	added := b.rewrite().Added
	Equal(t, "rows", b.rows(), want)
	Equal(t, "keys", b.footer(&added[0]).KeyValues, keys)
	Equal(t, "statistics", added[0].Stats, `{"numRecords":2,"minValues":{"c":"0000-12-28T00:00:00.000000Z"},"maxValues":{"c":"1970-01-02T00:00:00.000000Z"},"nullCount":{"c":0}}`)
}

func TestRowIDsAndCommitVersionsSurviveRewrites(t *testing.T) {
	b := newTable(t, Features("rowTracking", "domainMetadata", "+deletionVectors"), Struct(Column("c", "long")), "delta.enableRowTracking=true",
		"delta.rowTracking.materializedRowIdColumnName=_id", "delta.rowTracking.materializedRowCommitVersionColumnName=_version")
	b.add(schemaOf(optional("c", long)), make([]pt.Group, 5), pt.Style{RowGroupRows: 2}, 0, 3)
	// An updated row has its old id and no version yet.
	b.add(schemaOf(optional("c", long), optional("_id", long)), []pt.Group{{"_id": pt.Plain(int64(3))}, {}}, pt.Style{})
	for range 2 {
		b.rewrite()
		Equal(t, "row ids", b.onlyColumn(1), []int64{1, 2, 4, 3, 6})
		Equal(t, "commit versions", b.onlyColumn(2), []int64{1, 1, 1, 2, 2})
	}
	if commit := b.Read(LogName(4, "json")); !strings.Contains(commit, `"delta.rowTracking.preserved":"true"`) {
		t.Errorf("the commit is %s", commit)
	}
}

func TestMappedColumnsAreFoundAndWrittenByTheirPhysicalIdentity(t *testing.T) {
	mapped := Struct(Column("renamed", "long", `"delta.columnMapping.id":0`, `"delta.columnMapping.physicalName":"col-0"`))
	for mode, name := range map[string]string{"name": "col-0", "id": "anything"} {
		b := newTable(t, Features("+columnMapping"), mapped, "delta.columnMapping.mode="+mode)
		kept, dropped := optional(name, long), optional("renamed", long)
		kept.FieldID, dropped.FieldID = new(int32(0)), new(int32(1))
		b.add(schemaOf(dropped, kept), []pt.Group{{name: pt.Plain(int64(7)), "renamed": pt.Plain(int64(8))}}, pt.Style{})
		for _, want := range []bool{true, false} {
			holds, err := scan.HoldsDroppedColumns(t.Context(), b.Latest(), b.Live()[0])
			Must(t, err)
			Equal(t, "holds dropped columns", holds, want)
			b.rewrite()
		}
		columns := b.footer(b.Live()[0]).Schema.Columns
		Equal(t, "columns", []any{len(columns), columns[0].Name, *columns[0].FieldID}, []any{1, "col-0", int32(0)})
		Equal(t, "statistics", b.Live()[0].Stats, `{"numRecords":1,"minValues":{"col-0":7},"maxValues":{"col-0":7},"nullCount":{"col-0":0}}`)
	}
}

func TestAUserDefinedTypeIsOneColumnToMappingAndStatistics(t *testing.T) {
	vector := `{"type":"udt","sqlType":` + Struct(Column("size", "long"), Column("kind", "long")) + `}`
	mapped := Struct(Column("v", vector, `"delta.columnMapping.id":1`, `"delta.columnMapping.physicalName":"col-1"`))
	for _, mode := range []string{"name", "id"} {
		b := newTable(t, Features("+columnMapping"), mapped, "delta.columnMapping.mode="+mode)
		stored := optional("col-1", parquet.Node{Group: true, FieldID: new(int32(1)), Children: []*parquet.Node{optional("size", long), optional("kind", long)}})
		b.add(schemaOf(stored), []pt.Group{{"col-1": pt.Group{"kind": pt.Plain(int64(7))}}, {}}, pt.Style{})
		want := b.rows()
		Equal(t, "statistics", b.rewrite().Added[0].Stats, `{"numRecords":2,"minValues":{},"maxValues":{},"nullCount":{"col-1":1}}`)
		Equal(t, "rows", b.rows(), want)
	}
}

func TestPartitionValuesAreCopiedAndStoredOnlyWhereTheTableAsks(t *testing.T) {
	schema := Struct(Column("c", "long"), Column("price", "decimal(9,2)"), Column("day", "date"))
	values := map[string]*string{"price": new("-1.5"), "day": new("1969-12-31")}
	for protocol, want := range map[string][]int64{Legacy: {7}, Features("materializePartitionColumns"): {7, -150, -1}} {
		b := &table{Table: New(t, protocol, MetadataOf(schema, []string{"price", "day"})), t: t}
		b.Write("old.parquet", string(pt.Write(t, schemaOf(optional("c", long)), []pt.Group{{"c": pt.Plain(int64(7))}}, pt.Style{})))
		b.WriteCommit(1, Add("old.parquet", `"partitionValues":`+JSON(values)))
		added := b.rewrite().Added[0]
		Equal(t, "partition values", b.Live()[0].PartitionValues, values)
		var stored []int64
		for _, column := range b.columns(&added) {
			stored = append(stored, longsOf(column)...)
		}
		Equal(t, "stored values", stored, want)
	}
}

func TestABinOfTwoPartitionsIsRejected(t *testing.T) {
	b := numbers(t)
	bins := b.bins(3)
	bins[0][1] = delta.Add{Path: bins[0][1].Path, PartitionValues: map[string]*string{"p": nil}}
	Fails(t, b.leavesNoTrace(func() (rewrite.Result, error) { return rewrite.Run(t.Context(), b.Latest(), bins, rewrite.Options{}) }), "two partitions")
}

func TestTheTablesCodecBeatsTheInputs(t *testing.T) {
	for property, want := range map[string]parquet.Codec{"delta.parquet.compression.codec=ZSTD": parquet.Zstd, "other=zstd": parquet.Snappy} {
		b := newTable(t, Legacy, Struct(Column("c", "long")), property)
		b.addValues(long, nil, int64(1))
		Equal(t, property, b.footer(&b.rewrite().Added[0]).RowGroups[0].Chunks[0].Codec, want)
	}
}

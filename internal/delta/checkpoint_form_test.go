package delta_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
)

const (
	structOn = "delta.checkpoint.writeStatsAsStruct=true"
	jsonOff  = "delta.checkpoint.writeStatsAsJson=false"
)

// checkpointColumns writes a checkpoint and returns what a second reader finds in it.
func checkpointColumns(t *testing.T, table *Table) map[string]string {
	written := checkpoint(t, table)
	if written.V2 {
		return secondReader(t, table, "_sidecars/"+written.Sidecars[0])
	}
	return secondReader(t, table, written.Files[0])
}

func TestTypedStructsFollowThePreviousCheckpoint(t *testing.T) {
	schema := Struct(Column("p", "long"), Column("n", "long"))
	for _, policy := range []string{"delta.checkpointPolicy=classic", "delta.checkpointPolicy=v2"} {
		for _, test := range []struct{ first, then, want string }{
			{"a=b", "a=b", " "},
			{structOn, "a=b", "7 1"},
			{structOn, "delta.checkpoint.writeStatsAsStruct=false", " "},
			{structOn, "delta.dataSkippingNumIndexedCols=many", "7 "},
		} {
			table := New(t, Features("+v2Checkpoint"), MetadataOf(schema, []string{"p"}, policy, test.first),
				Add("a", `"partitionValues":{"p":"7"}`, Stats(`{"numRecords":1,"minValues":{"n":1}}`)))
			checkpoint(t, table)
			table.WriteCommit(1, MetadataOf(schema, []string{"p"}, policy, test.then))
			columns := checkpointColumns(t, table)
			Equal(t, fmt.Sprint(policy, test), columns["add.partitionValues_parsed.p"]+" "+columns["add.stats_parsed.minValues.n"], test.want)
		}
	}
}

func TestPartitionValuesAreParsedOnlyIfAllEnginesReadThemAlike(t *testing.T) {
	for _, test := range []struct{ kind, value, want string }{
		{"timestamp", "1970-01-01T00:00:01.000002Z", "1000002"},
		{"timestamp", "1970-01-01 00:00:01", ""},
		{"timestamp", "1970-01-01", ""},
		{"timestamp_ntz", "1970-01-01 00:00:01", "1000000"},
		{"timestamp_ntz", "1970-01-01T00:00:01+01:00", ""},
		{"date", "1970-01-03", "2"},
		{"date", "+10000-01-01", ""},
		{"date", "2024-1-5", ""},
		{"date", "2023-02-29", ""},
		{"integer", "__HIVE_DEFAULT_PARTITION__", ""},
		{"decimal(3,1)", "1.25", ""},
		{"string", "__HIVE_DEFAULT_PARTITION__", `"__HIVE_DEFAULT_PARTITION__"`},
	} {
		schema := Struct(Column("p", test.kind), Column("q", "long"), Column("n", "long"))
		table := New(t, Features("+timestampNtz"), MetadataOf(schema, []string{"p", "q"}, structOn),
			Add("a", `"partitionValues":{"q":"1","p":"`+test.value+`"}`))
		columns := checkpointColumns(t, table)
		Equal(t, test.kind+" "+test.value, columns["add.partitionValues_parsed.p"], test.want)
		_, hasStruct := columns["add.partitionValues_parsed.q"]
		Equal(t, "has the struct", hasStruct, test.want != "")
	}
}

func TestStructAloneKeepsEveryStatistic(t *testing.T) {
	const (
		variantBound = `"0rAf8bWhT8cTu=O0006e0rr91"` // {"$['a']": 1}
		stats        = `{"numRecords":2,` +
			`"minValues":{"n":1,"flag":false,"at":"1500-01-02T03:04:05.678901Z","s":{"day":"0001-01-01"},"v":` + variantBound + `},` +
			`"maxValues":{"n":2,"flag":true},"nullCount":{"n":0,"flag":1,"v":0},` +
			`"statsWithCollation":{"ICU.de.72":{"minValues":{"s":{"text":"a"}},"maxValues":{"s":{"text":"Z"}}}}}`
	)
	schema := Struct(Column("n", "long"), Column("flag", "boolean"), Column("at", "timestamp"),
		Column("s", Struct(Column("day", "date"), Column("text", "string"))), Column("v", "variant"))
	for _, first := range []string{jsonOff, structOn, "a=b"} {
		metadata := func(property string) string {
			return MetadataOf(schema, nil, property, "delta.dataSkippingNumIndexedCols=1")
		}
		table := New(t, Features("+variantType", "collations"), metadata(first), Add("a", Stats(stats)), Add("b"))
		checkpoint(t, table)
		for version := int64(1); version <= 2; version++ {
			table.WriteCommit(version, metadata(jsonOff))
			_, hasJSON := checkpointColumns(t, table)["add.stats"]
			Equal(t, "has JSON", hasJSON, false)
			Equal(t, "statistics after "+first, []string{table.Live()[0].Stats, table.Live()[1].Stats}, []string{stats, ""})
		}
	}
}

// Older delta-rs would skip such a file for any filter on the column.
func TestFilesOfThePreviousStructGainNoNullBound(t *testing.T) {
	table := New(t, Legacy, MetadataOf(Struct(Column("n", "long"), Column("flag", "boolean")), nil, structOn),
		Add("old", Stats(`{"numRecords":1,"minValues":{"n":1}}`)))
	checkpoint(t, table)
	table.WriteCommit(1, Add("new", Stats(`{"numRecords":1,"minValues":{"n":2,"flag":true}}`)))
	Equal(t, "beside the old file", checkpointColumns(t, table)["add.stats_parsed.minValues.flag"], "")
	table.WriteCommit(2, Remove("old", 0), Remove("new", 0), Add("merged", Stats(`{"numRecords":2,"minValues":{"n":1,"flag":true}}`)))
	Equal(t, "once it has gone", checkpointColumns(t, table)["add.stats_parsed.minValues.flag"], "true")
}

func TestDecimalBoundsAreExactOrRoundedOutwards(t *testing.T) {
	for _, test := range []struct{ kind, given, low, high string }{
		{"decimal(5,2)", "-1.5", "-1.50", "-1.50"},
		{"decimal(5,2)", "999", "999.00", "999.00"},
		{"decimal(2,2)", "0.25", "0.25", "0.25"},
		{"decimal(5,2)", "0.30000000000000004", "0.30", "0.31"},
		{"decimal(5,2)", "-1.234", "-1.24", "-1.23"},
		{"decimal(18,0)", "-999999999999999999", "-999999999999999999", "-999999999999999999"},
		{"decimal(19,1)", "-2.5", "-2.5", "-2.5"},
		{"decimal(38,2)", "92233720368547758.08", "92233720368547758.08", "92233720368547758.08"},
		{"decimal(38,2)", "1.5e3", "1500.00", "1500.00"},
	} {
		const spelling = `{"minValues":{"d":%s},"maxValues":{"d":%s}}`
		table := New(t, Legacy, MetadataOf(Struct(Column("d", test.kind)), nil, jsonOff), Add("a", Stats(fmt.Sprintf(spelling, test.given, test.given))))
		checkpoint(t, table)
		Equal(t, test.kind, table.Live()[0].Stats, fmt.Sprintf(spelling, test.low, test.high))
	}
}

func TestOldBoundsOfSparksHybridCalendarAreLeftOut(t *testing.T) {
	table := New(t, Legacy, MetadataOf(Struct(Column("day", "date")), nil, jsonOff),
		Add("a", Stats(`{"minValues":{"day":"1000-01-01"},"maxValues":{"day":"2000-01-01"}}`)))
	name := "_delta_log/" + checkpoint(t, table).Files[0]
	table.Write(name, strings.Replace(table.Read(name), "3.5.0", "2.4.0", 1))
	Equal(t, "statistics", table.Live()[0].Stats, `{"minValues":{},"maxValues":{"day":"2000-01-01"}}`)
}

// The struct is copied from one checkpoint to the next where it can be, and parsed again after a change of type.
func TestStructStaysInStepWithItsFiles(t *testing.T) {
	metadata := func(kind, property string) string {
		return MetadataOf(Struct(Column("n", kind), Column("s", Struct(Column("text", "string")))), nil, property)
	}
	lines, want := []string{Features("+typeWidening"), metadata("integer", structOn)}, map[string]string{}
	for i := range 3000 {
		stats := fmt.Sprintf(`{"numRecords":%d,"minValues":{"n":%[1]d,"s":{"text":"%0900[1]d"}},"nullCount":{"n":0}}`, i)
		if i%7 == 0 {
			stats = fmt.Sprintf(`{"numRecords":%d,"maxValues":{"n":%[1]d}}`, i)
		}
		want[fmt.Sprint(i)] = stats
		lines = append(lines, Add(fmt.Sprint(i), Stats(stats)))
	}
	table := New(t, lines...)
	checkpoint(t, table)
	for version, kind := range []string{"integer", "long", "long"} {
		commit := []string{metadata(kind, "a=b")}
		for i := version; i < 3000; i += 50 {
			commit = append(commit, Remove(fmt.Sprint(i), 0))
			delete(want, fmt.Sprint(i))
		}
		table.WriteCommit(int64(version+1), commit...)
		name := "_delta_log/" + checkpoint(t, table).Files[0]

		// With the JSON column under another name, only the struct is read.
		whole := table.Read(name)
		table.Write(name, strings.ReplaceAll(whole, "\x05stats", "\x05other"))
		got := map[string]string{}
		for _, file := range table.Live() {
			got[file.Path] = file.Stats
		}
		Equal(t, "the JSON was hidden", table.Read(name) != whole, true)
		Equal(t, fmt.Sprint("statistics are right in version ", version+1), maps.Equal(got, want), true)
		table.Write(name, whole)
	}
}

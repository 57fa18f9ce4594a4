package maintain

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
)

var awkwardSchema = Struct(
	Column("id", "long"), Column("order-id", "long"), Column("größe", "long"), Column("1d", "long"), Column("a`b", "long"),
	Column("s", Struct(Column("A", "long"), Column("flag", "boolean"))), Column("s.A", "long"),
)

func TestPropertiesAreStoredAsEveryEngineReadsThem(t *testing.T) {
	for _, test := range []struct{ key, given, stored string }{
		{statsColumnsKey, "ID , order-id", "id,`order-id`"},
		{statsColumnsKey, "größe,1d,`a``b`", "`größe`,`1d`,`a``b`"},
		{statsColumnsKey, "`id`,S.a,`s.a`", "id,s.A,`s.A`"},
		{delta.CodecProperty, "ZSTD", "zstd"},
		{delta.FormatVersionProperty, "2.12.0", "2.12.0"},
		{delta.StatsAsJSONProperty, "True", "true"},
	} {
		table := New(t, Legacy, MetadataOf(awkwardSchema, nil))
		_, err := SetProperties(t.Context(), table.Table, setting(test.key, test.given))
		Must(t, err)
		Equal(t, test.given, table.Latest().Metadata.Configuration, map[string]string{test.key: test.stored})
	}
}

func TestValuesThatAnEngineWouldFailOnAreRejected(t *testing.T) {
	for _, test := range []struct{ key, given, cause string }{
		{statsColumnsKey, "s", "s.flag has the type boolean"},
		{statsColumnsKey, " ", "at least one column"},
		{delta.CodecProperty, "zip", "expected one of"},
		{delta.FormatVersionProperty, "2.12", "expected 1.0.0"},
		{"provider", "parquet", "Spark reserves"},
		{"location", "elsewhere", "Spark reserves"},
		{"clusteringColumns", "id", "CLUSTER BY"},
	} {
		table := New(t, Legacy, MetadataOf(awkwardSchema, nil))
		_, err := SetProperties(t.Context(), table.Table, setting(test.key, test.given))
		Fails(t, err, test.cause)
		Equal(t, "version", table.Latest().Version, 0)
	}
}

func TestTheCommentIsTheDescription(t *testing.T) {
	table := New(t, Legacy, Metadata("comment=orders"))
	for _, step := range []struct {
		options   PropertyOptions
		committed bool
		want      *string
	}{
		{setting("comment", "orders"), true, new("orders")},
		{setting("comment", "orders"), false, new("orders")},
		{PropertyOptions{Unset: []string{"comment"}, MustExist: true}, true, nil},
	} {
		result, err := SetProperties(t.Context(), table.Table, step.options)
		Must(t, err)
		metadata := table.Latest().Metadata
		Equal(t, "committed", result.Committed, step.committed)
		Equal(t, "description", metadata.Description, step.want)
		Equal(t, "properties", len(metadata.Configuration), 0)
	}
}

func TestSetSparesAnOlderDeltaRS(t *testing.T) {
	const onlyID = `{"numRecords":1,"minValues":{"id":1},"maxValues":{"id":1},"nullCount":{"id":0}}`
	for _, test := range []struct {
		engine, stats string
		options       PropertyOptions
		refused       bool
	}{
		{"delta-rs.0.18.1", "", setting(statsColumnsKey, "order-id"), true},
		{"delta-rs.py-0.25.5", "", setting(statsColumnsKey, "order-id"), false},
		{"delta-rs.0.18.1", onlyID, setting(statsColumnsKey, "id"), false},
		{"delta-rs:py-1.2.1", onlyID, setting(statsCountKey, "2"), true},
		{"delta-rs:py-1.2.1", onlyID, PropertyOptions{Unset: []string{statsCountKey}}, true},
		{"delta-rs:py-1.6.6", onlyID, setting(statsCountKey, "2"), false},
	} {
		table := New(t, `{"commitInfo":{"engineInfo":"`+test.engine+`"}}`, Legacy,
			MetadataOf(awkwardSchema, nil, statsCountKey+"=1"), Add("a", Stats(test.stats)))
		_, err := SetProperties(t.Context(), table.Table, test.options)
		Equal(t, test.engine+JSON(test.options), []bool{refusal.Is(err), table.Latest().Version == 0}, []bool{test.refused, test.refused})
	}
}

func TestClusterByKeepsToTheProtocol(t *testing.T) {
	schema := Struct(Column("a", "long"), Column("b", "long"), Column("c", "long"))
	clustered := func(partitions []string) *Table {
		return New(t, Features("clustering", "domainMetadata"), MetadataOf(schema, partitions),
			`{"domainMetadata":`+JSON(delta.ClusteringDomain([][]string{{"a"}}))+`}`,
			Add("f", Stats(`{"numRecords":1,"minValues":{"a":1},"maxValues":{"a":1},"nullCount":{"a":0,"b":1}}`)))
	}
	_, err := ClusterBy(t.Context(), clustered([]string{"c"}).Table, [][]string{{"b"}})
	Fails(t, err, "both partitioned and clustered")

	table := clustered(nil)
	_, err = ClusterBy(t.Context(), table.Table, [][]string{{"a"}, {"c"}})
	Fails(t, err, "no statistics for c")
	result, err := ClusterBy(t.Context(), table.Table, [][]string{{"a"}, {"b"}})
	Must(t, err)
	Equal(t, "result", result, ClusterByResult{1, true, []string{"a"}, []string{"a", "b"}})
}

package maintain

import (
	"errors"
	"sync"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

func propertyTable(t *testing.T) *Table {
	schema := Struct(Column("p", "long"), Column("flag", "boolean"), Column("s", Struct(Column("a", "long"))))
	return New(t, Legacy, MetadataOf(schema, []string{"p"}, "owner=me", "delta.appendOnly=true"))
}

func setting(key, value string) PropertyOptions {
	return PropertyOptions{Set: map[string]string{key: value}}
}

func TestSetKeepsTheRestOfTheMetadata(t *testing.T) {
	table := propertyTable(t)
	want := table.Latest().Metadata
	options := PropertyOptions{Unset: []string{"owner", "absent"}, Set: map[string]string{
		"DELTA.autooptimize.autocompact": " True", "delta.targetFileSize": "128 MB", logRetentionKey: "60d",
		fileRetentionKey: "interval 1 day 12 hours", "delta.dataSkippingStatsColumns": "S.a", "Team": " x ",
	}}
	result, err := SetProperties(t.Context(), table.Table, options)
	Must(t, err)
	want.Configuration = map[string]string{
		"delta.appendOnly": "true", "delta.autoOptimize.autoCompact": "true", "delta.targetFileSize": "134217728",
		logRetentionKey: "interval 60 days", fileRetentionKey: "interval 36 hours", "delta.dataSkippingStatsColumns": "s.a", "Team": " x ",
	}
	Equal(t, "metadata", table.Latest().Metadata, want)
	Equal(t, "last change", JSON(result.Changes[6:]), `[{"key":"owner","before":"me","after":null}]`)

	result, err = SetProperties(t.Context(), table.Table, options)
	Must(t, err)
	Equal(t, "a second time", result, PropertiesResult{Version: 1, Changes: []PropertyChange{}})
}

func TestBadPropertiesCommitNothing(t *testing.T) {
	for _, test := range []struct {
		options PropertyOptions
		cause   string
		refused bool
	}{
		{setting("delta.enableDeletionVectors", "it's"), "` SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'it\\'s')", true},
		{setting(" Delta.minWriterVersion", "7"), "ALTER TABLE delta.`", true},
		{PropertyOptions{Unset: []string{"delta.appendOnly"}}, "UNSET TBLPROPERTIES ('delta.appendOnly')", true},
		{setting(fileRetentionKey, "31 days"), "set both", true},
		{setting(logRetentionKey, "1 month"), "unknown unit", false},
		{setting("delta.checkpointInterval", "0"), "from 1 to", false},
		{setting("delta.autoOptimize.optimizeWrite", "yes"), "true or false", false},
		{setting("delta.dataSkippingStatsColumns", "s.b"), "no column s.b", false},
		{setting("delta.dataSkippingStatsColumns", "P"), "partition column", false},
		{setting("delta.dataSkippingStatsColumns", "flag"), "type boolean", false},
		{setting("delta.dataSkippingStatsColumns", "s,S.a"), "twice", false},
		{setting(" ", "x"), "needs a name", false},
		{PropertyOptions{Set: map[string]string{"a": "1"}, Unset: []string{"a"}}, "both set and unset", false},
		{PropertyOptions{Unset: []string{"absent"}, MustExist: true}, "no property absent", false},
	} {
		table := propertyTable(t)
		_, err := SetProperties(t.Context(), table.Table, test.options)
		Fails(t, err, test.cause)
		Equal(t, test.cause+" is a refusal", refusal.Is(err), test.refused)
		Equal(t, "version", table.Latest().Version, 0)
	}
}

func TestClusteringColumnsKeepTheirStatistics(t *testing.T) {
	table := New(t, Features("clustering", "domainMetadata"), MetadataOf(Struct(Column("a", "long"), Column("b", "long")), nil),
		`{"domainMetadata":`+JSON(delta.ClusteringDomain([][]string{{"b"}}))+`}`)
	for _, options := range []PropertyOptions{setting(statsColumnsKey, "a"), setting(statsCountKey, "1")} {
		_, err := SetProperties(t.Context(), table.Table, options)
		Fails(t, err, "clustered by b")
	}
	_, err := SetProperties(t.Context(), table.Table, PropertyOptions{Set: map[string]string{statsColumnsKey: "B", statsCountKey: "1"}})
	Must(t, err)
	_, err = SetProperties(t.Context(), table.Table, PropertyOptions{Unset: []string{statsColumnsKey}})
	Fails(t, err, "clustered by b")
}

func TestSetDoesNotUndoARivalsChange(t *testing.T) {
	table := New(t, Legacy, Metadata())
	var once sync.Once
	_, err := SetProperties(t.Context(), table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method == "PutIfAbsent" {
			once.Do(func() { table.WriteCommit(1, Metadata("rival=1")) })
		}
	}}), setting("ours", "2"))
	Must(t, err)
	Equal(t, "properties", table.Latest().Metadata.Configuration, map[string]string{"rival": "1", "ours": "2"})
}

func TestSetSurvivesEveryFault(t *testing.T) {
	storagetest.EachFault(t, Empty(t).Store, func(t *testing.T, faulty *storagetest.Faulty) {
		table := propertyTable(t)
		_, err := SetProperties(t.Context(), table.Via(faulty), setting("owner", "you"))
		want := []any{int64(0), "me"}
		if err == nil || errors.Is(err, delta.ErrOutcomeUnknown) {
			want = []any{int64(1), "you"}
		}
		Equal(t, "version and owner", []any{table.Latest().Version, table.Latest().Metadata.Configuration["owner"]}, want)
	})
}

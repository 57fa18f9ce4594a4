package delta_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestCheckpointUsesTheTablesCodec(t *testing.T) {
	for codec, want := range map[string]string{"": "SNAPPY", "ZSTD": "ZSTD", "gzip": "GZIP", "none": "UNCOMPRESSED", "lzo": "SNAPPY"} {
		table := New(t, Legacy, Metadata(), Add("a", Stats(`{"numRecords":1}`)))
		checkpoint(t, table)
		table.WriteCommit(1, Metadata("delta.parquet.compression.codec="+codec))
		reader, err := file.NewParquetReader(strings.NewReader(table.Read("_delta_log/" + checkpoint(t, table).Files[0])))
		Must(t, err)
		for i := range reader.MetaData().NumColumns() {
			chunk, err := reader.MetaData().RowGroup(0).ColumnChunk(i)
			Must(t, err)
			Equal(t, "codec for "+codec, chunk.Compression().String(), want)
		}
	}
}

func TestCheckpointDropsOnlyExpiredTransactions(t *testing.T) {
	txn := func(app string, age time.Duration) string {
		return fmt.Sprintf(`{"txn":{"appId":%q,"version":1,"lastUpdated":%d}}`, app, time.Now().Add(-age).UnixMilli())
	}
	for property, want := range map[string][]string{
		"a=b": {"new", "old", "undated"},
		"delta.setTransactionRetentionDuration=interval 2 days": {"new", "undated"},
		"delta.setTransactionRetentionDuration=a while":         {"new", "old", "undated"},
	} {
		table := New(t, Legacy, Metadata(property), txn("old", 3*day), txn("new", day), `{"txn":{"appId":"undated","version":1}}`)
		checkpoint(t, table)
		Equal(t, property, slices.Sorted(maps.Keys(table.Latest().Transactions)), want)
	}
}

func TestNullPropertiesStayNull(t *testing.T) {
	metadata := strings.Replace(Metadata("changed=?", "empty=", "null=?"), `"?"`, "null", 2)
	table := New(t, Legacy, strings.Replace(metadata, `"options":{}`, `"options":{"o":null}`, 1))
	columns := secondReader(t, table, checkpoint(t, table).Files[0])
	Equal(t, "properties in the checkpoint", columns["metaData.configuration.key_value.value"], `_3 "" _3`)

	snapshot := table.Latest()
	changed := snapshot.Metadata
	changed.Configuration = maps.Clone(changed.Configuration)
	changed.Configuration["changed"] = "<1>"
	_, err := snapshot.Commit(t.Context(), delta.Transaction{Operation: "SET TBLPROPERTIES", Metadata: &changed})
	Must(t, err)
	for _, want := range []string{`"configuration":{"changed":"<1>","empty":"","null":null}`, `"options":{"o":null}`} {
		Equal(t, want, strings.Contains(table.Read(LogName(1, "json")), want), true)
	}
}

func TestNoCheckpointBuildsOnAnOverwrittenCommit(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	_, err := table.Latest().Commit(t.Context(), delta.Transaction{Operation: "VACUUM START"})
	Must(t, err)
	snapshot := table.Latest()
	table.WriteCommit(1, Add("b"))
	_, err = snapshot.WriteCheckpoint(t.Context(), time.Now())
	Fails(t, err, "overwrote version 1")
	Equal(t, "log", table.Names("_delta_log"), []string{"00000000000000000000.json", "00000000000000000001.json"})
}

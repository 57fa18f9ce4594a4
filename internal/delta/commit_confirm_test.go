package delta_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func replacing(old *delta.Add, path string) delta.Transaction {
	return delta.Transaction{Operation: "OPTIMIZE", Removes: []*delta.Add{old}, Adds: []*delta.Add{{Path: path}}}
}

func TestALaterBatchDoesNotBuildOnAnOverwrittenCommit(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"), Add("b"))
	snapshot, live := table.Latest(), table.Live()
	_, err := snapshot.Commit(t.Context(), replacing(live[0], "a2"))
	Must(t, err)
	table.WriteCommit(1, Add("c"))
	_, err = snapshot.Commit(t.Context(), replacing(live[1], "b2"))
	Fails(t, err, "overwrote version 1")
	Equal(t, "is a conflict", errors.Is(err, delta.ErrConflict), true)
	Equal(t, "live", table.LivePaths(), "a b c")
}

func TestALaterRewriteDoesNotBuildOnAnOverwrittenCommit(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	_, err := table.Latest().Commit(t.Context(), replacing(table.Live()[0], "a2"))
	Must(t, err)
	table.WriteCommit(2, Add("d"))
	snapshot, live := table.Latest(), table.Live()
	table.WriteCommit(1, Add("c"))
	_, err = snapshot.Commit(t.Context(), replacing(live[0], "a3"))
	Fails(t, err, "overwrote version 1")
	Equal(t, "live", table.LivePaths(), "a c d")
}

func TestRestatedMetadataIsTheLatest(t *testing.T) {
	marked := func(mark int) string {
		return MetadataOf(Struct(Column("id", "long", fmt.Sprintf(`"delta.identity.start":1,"delta.identity.highWaterMark":%d`, mark))), nil, "a=b")
	}
	table := New(t, Features("identityColumns"), marked(5), Add("a"), Add("b"))
	snapshot, live := table.Latest(), table.Live()
	table.WriteCommit(1, marked(9), Add("c"))
	want := table.Latest().Metadata
	for _, file := range live {
		transaction := replacing(file, file.Path+"2")
		transaction.RestateMetadata = true
		version, err := snapshot.Commit(t.Context(), transaction)
		Must(t, err)
		Equal(t, "metaData actions", strings.Count(table.Read(LogName(version, "json")), `{"metaData":`), 1)
		got := table.Latest().Metadata
		Equal(t, "metadata", []any{got.ID, got.SchemaString, got.Configuration}, []any{want.ID, want.SchemaString, want.Configuration})
	}
}

package maintain

import (
	"strings"
	"testing"
	"time"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage"
)

func TestARemovalIsAsRecentAsTheStoreDatesItsCommit(t *testing.T) {
	for name, summarise := range map[string]func(*Table){
		"in a commit":             func(*Table) {},
		"in a checkpoint":         func(table *Table) { mustCheckpoint(t, table, 2*old) },
		"dropped by a checkpoint": func(table *Table) { mustCheckpoint(t, table, 0) },
	} {
		for _, lite := range []bool{false, true} {
			table := New(t, Legacy, Metadata(), Remove("expired", old))
			table.WriteCommit(1, info("DELETE", old, ""), Remove("backdated", old))
			table.Age(old, LogName(0, "json"))
			summarise(table)
			put(table, old, "expired", "backdated")
			_, err := Vacuum(t.Context(), table.Table, VacuumOptions{Lite: lite})
			Must(t, err)
			Equal(t, name, remaining(table), "backdated")
		}
	}
}

func TestNothingIsDeletedIfASlowWritersCommitsAreGone(t *testing.T) {
	table := New(t, Legacy, Metadata(), Remove("backdated", old))
	table.WriteCommit(1, info("WRITE", old, ""))
	mustCheckpoint(t, table, 0)
	table.Delete(LogName(0, "json"))
	put(table, old, "backdated")
	result, err := Vacuum(t.Context(), table.Table, VacuumOptions{})
	Must(t, err)
	Equal(t, "files, and a note", []any{remaining(table), len(result.Notes)}, []any{"backdated", 1})
	Equal(t, "deleted once the store agrees", vacuum(t, table, VacuumOptions{}).FilesDeleted, 1)
}

type laggingStore struct {
	storage.Store
	lag time.Duration
}

func (l laggingStore) ClockLag() time.Duration { return l.lag }

func TestRetentionIsCountedByTheStoresClockIfOursIsAhead(t *testing.T) {
	table := New(t, Legacy, Metadata(), Remove("expired", old))
	table.WriteCommit(1, Remove("recent", 9*day))
	put(table, old, "expired", "recent")
	put(table, 9*day, "uncommitted")
	table.Store = laggingStore{table.Store, 3 * day}
	result := vacuum(t, table, VacuumOptions{})
	Equal(t, "files", remaining(table), "recent uncommitted")
	Equal(t, "note", strings.Contains(result.Notes[0], "72h0m0s ahead"), true)
}

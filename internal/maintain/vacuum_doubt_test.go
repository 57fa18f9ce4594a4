package maintain

import (
	"os"
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func mustKeepTheLog(t *testing.T, table *Table, cause string) {
	t.Helper()
	for _, name := range table.Names("_delta_log") {
		table.Age(40*day, "_delta_log/"+name)
	}
	before := logNames(table)
	_, err := CleanLog(t.Context(), table.Table, CleanLogOptions{})
	Fails(t, err, cause)
	Equal(t, "log", logNames(table), before)
}

func TestCheckpointThatHasLostFilesDeletesNothing(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	table.WriteCommit(1, info("WRITE", old, ""))
	mustCheckpoint(t, table, 0)
	table.WriteCommit(1, Add("b"))
	put(table, old, "a", "b")
	_ = mustKeepAll(t, table, VacuumOptions{}, "lacks b, which commit 1 added")
	mustKeepTheLog(t, table, "lacks b, which commit 1 added")

	table.WriteCommit(1, info("WRITE", old, ""))
	table.Write("_delta_log/_last_checkpoint", `{"version":1,"numOfAddFiles":2}`)
	table.WriteCommit(2, Add("c"))
	put(table, old, "c")
	_ = mustKeepAll(t, table, VacuumOptions{}, "1 of the 2 files")
	mustKeepTheLog(t, table, "1 of the 2 files")
}

func TestHealthyHistoriesAreNotTakenForDamage(t *testing.T) {
	table := New(t, info("WRITE", 40*day, ""), Features("+deletionVectors"), Metadata(), Add("restored"), Add("masked"), Add("unexplained"))
	table.WriteCommit(1, Remove("unexplained", old))
	table.WriteCommit(2, info("DELETE", old, ""), Remove("restored", old), Add("masked", Vector("u", vectorID)), Remove("masked", old))
	table.WriteCommit(3, Add("restored"), Add("again"), Remove("masked", old, Vector("u", vectorID)))
	table.WriteCommit(4, Remove("again", old), Add("brief"), Remove("brief", old))
	mustCheckpoint(t, table, 0)
	table.WriteCommit(5, Add("again"))
	table.Delete(LogName(1, "json"))
	put(table, old, "restored", "masked", "unexplained", "again", "brief", vectorFile)
	vacuum(t, table, VacuumOptions{})
	Equal(t, "files", remaining(table), "again restored")
}

func TestEmptyCommitDeletesNothing(t *testing.T) {
	table := New(t, Legacy, Metadata(), Remove("dead", old))
	table.Write(LogName(1, "json"), "")
	table.WriteCommit(2, info("WRITE", old, ""))
	put(table, old, "dead")
	_ = mustKeepAll(t, table, VacuumOptions{}, "1.json is empty")
	table.WriteCommit(1, info("WRITE", old, ""))
	mustCheckpoint(t, table, 0)
	table.Write(LogName(1, "json"), "")
	put(table, old, "added-by-1")
	_ = mustKeepAll(t, table, VacuumOptions{}, "1.json is empty")
	mustKeepTheLog(t, table, "1.json is empty")
}

func TestFileThatIsNeededThroughALinkIsKept(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("old/a"), Add("alias"), Remove("old/recent", day))
	put(table, old, "moved/a", "moved/b", "moved/recent", "moved/orphan")
	if os.Symlink("moved", table.Path("old")) != nil || os.Symlink("old/b", table.Path("alias")) != nil {
		t.Skip("needs links")
	}
	vacuum(t, table, VacuumOptions{})
	Equal(t, "files", table.Names("moved"), []string{"a", "b", "recent"})
}

func TestRaisingTheRetentionDatesNoOrphan(t *testing.T) {
	table := New(t, Legacy, Metadata(fileRetentionKey+"=1 hour"), Remove("recent", 3*day))
	table.WriteCommit(1, info("WRITE", 2*day, ""))
	mustCheckpoint(t, table, 0)
	table.Delete(LogName(0, "json"))
	table.WriteCommit(2, Metadata(fileRetentionKey+"=7 days"))
	mustCheckpoint(t, table, 0)
	put(table, old, "recent")
	_ = mustKeepAll(t, table, VacuumOptions{}, "--retain 1h")
}

func TestRetentionThatOutlastsTheLogDatesOrphans(t *testing.T) {
	table := New(t, Legacy, Metadata(fileRetentionKey+"=90 days"))
	table.WriteCommit(1, info("WRITE", 2*day, ""), Metadata(fileRetentionKey+"=90 days", "owner=sales"))
	mustCheckpoint(t, table, 0)
	table.Delete(LogName(0, "json"))
	put(table, 100*day, "orphan")
	Equal(t, "deleted", vacuum(t, table, VacuumOptions{}).FilesDeleted, 1)
}

func TestSparingOrphansLeavesTheGapToALaterVacuum(t *testing.T) {
	table := New(t, Legacy, Metadata())
	table.WriteCommit(1, info("WRITE", 30*day, ""))
	mustCheckpoint(t, table, 0)
	table.Delete(LogName(0, "json"))
	table.WriteCommit(2, Remove("dead", old))
	put(table, 40*day, "dead", "export")
	result := vacuum(t, table, VacuumOptions{Lite: true, SpareOrphans: true})
	Equal(t, "mode, notes, files", []any{result.Mode, len(result.Notes), remaining(table)}, []any{"lite", 1, "export"})
	Equal(t, "next mode", vacuum(t, table, VacuumOptions{Lite: true}).Mode, "full")
}

func TestWhatOnlyWeWouldKeepIsAHazard(t *testing.T) {
	for name, want := range map[string]bool{"metadata/v1.json": true, "aliased": true, "orphan": false, "_hidden/a": false} {
		table := New(t, Legacy, Metadata(), Add("s3://alias/t/aliased"))
		put(table, old, name)
		Equal(t, name, vacuum(t, table, VacuumOptions{DryRun: true}).Hazard != "", want)
	}
}

func TestNoOrphanIsDeletedFromALogThatHasLostItsEnd(t *testing.T) {
	table := mixedTable(t)
	table.Write("_delta_log/_last_checkpoint", `{"version":10,"size":5}`)
	_ = mustKeepAll(t, table, VacuumOptions{}, "names version 10")
	mustCheckpoint(t, table, 0)
	Equal(t, "orphans", vacuum(t, table, VacuumOptions{}).Orphans.Files, 1)
}

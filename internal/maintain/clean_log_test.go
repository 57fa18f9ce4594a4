package maintain

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

// agedLog has commits 0 to 6 and checkpoints at 1, 3 and 5. All but commits 5 and 6 are past retention.
func agedLog(t *testing.T, protocol string, properties ...string) *Table {
	table := New(t, protocol, Metadata(properties...))
	for version := int64(1); version <= 6; version++ {
		table.WriteCommit(version, Add(fmt.Sprint(version)))
		if version%2 == 1 {
			mustCheckpoint(t, table, 0)
		}
	}
	for _, name := range table.Names("_delta_log") {
		table.Age(32*day, "_delta_log/"+name)
	}
	table.Age(29*day, LogName(5, "json"), LogName(6, "json"))
	return table
}

func cleanLog(t *testing.T, table *Table) CleanLogResult {
	t.Helper()
	result, err := CleanLog(t.Context(), table.Table, CleanLogOptions{})
	Must(t, err)
	return result
}

func logNames(table *Table) string {
	return strings.ReplaceAll(strings.Join(table.Names("_delta_log"), " "), strings.Repeat("0", 19), "")
}

func TestCleanLogKeepsTheCheckpointAndCommitThatRetentionNeeds(t *testing.T) {
	table := agedLog(t, Legacy)
	for _, name := range []string{
		LogName(2, "crc"), LogName(3, "crc"), LogName(2, "json.tmp"), LogName(2, "checkpoint.0000000001.0000000002.parquet"),
		LogName(3, "00000000000000000004.compacted.json"), LogName(4, "00000000000000000005.compacted.json"),
	} {
		put(table, 40*day, name)
	}
	planned, err := CleanLog(t.Context(), table.Via(storage.ReadOnly(table.Store)), CleanLogOptions{DryRun: true})
	Must(t, err)
	result := cleanLog(t, table)
	Equal(t, "log", logNames(table),
		"2.json.tmp 3.checkpoint.parquet 3.crc 3.json 4.5.compacted.json 4.json 5.checkpoint.parquet 5.json 6.json _last_checkpoint")
	Equal(t, "result", []int64{result.FilesDeleted, result.BytesDeleted, *result.KeptFromVersion}, []int64{7, planned.BytesDeleted, 3})
}

func TestCleanLogKeepsACompactionThatStandsInForACommit(t *testing.T) {
	table := agedLog(t, Legacy)
	table.Write(LogName(2, "00000000000000000004.compacted.json"), Add("2")+Add("3")+Add("4"))
	table.Write(LogName(1, "00000000000000000002.compacted.json"), Add("1")+Add("2"))
	table.Delete(LogName(2, "json"), LogName(4, "json"), LogName(5, "checkpoint.parquet"))
	cleanLog(t, table)
	Equal(t, "log", logNames(table), "2.4.compacted.json 3.checkpoint.parquet 3.json 5.json 6.json _last_checkpoint")
	Equal(t, "files", table.LivePaths(), "1 2 3 4 5 6")
}

func TestCleanLogStopsAtTheFirstYoungCommit(t *testing.T) {
	table := agedLog(t, Legacy)
	table.Age(time.Hour, LogName(2, "json"))
	Equal(t, "start", *cleanLog(t, table).KeptFromVersion, 1)
}

func TestCleanLogDeletesNothingWithoutAVerifiedCheckpoint(t *testing.T) {
	table := agedLog(t, Legacy)
	table.Write(LogName(3, "checkpoint.parquet"), "junk")
	before := logNames(table)
	_, err := CleanLog(t.Context(), table.Table, CleanLogOptions{})
	Fails(t, err, "3.checkpoint.parquet")
	Equal(t, "log", logNames(table), before)

	table.Write(LogName(3, "checkpoint.parquet"), "")
	table.Delete(LogName(1, "checkpoint.parquet"))
	Equal(t, "result", cleanLog(t, table), CleanLogResult{})
}

func TestCleanLogKeepsReferencedAndYoungSidecars(t *testing.T) {
	table := agedLog(t, Features("+v2Checkpoint"), "delta.checkpointPolicy=v2")
	now := time.Now()
	put(table, now.Sub(now.Truncate(day))+day-time.Second, "_delta_log/_sidecars/young.parquet")
	put(table, 3*day, "_delta_log/_sidecars/abandoned.parquet")
	want := []string{"young.parquet"}
	for _, version := range []int64{3, 5} {
		snapshot, err := table.SnapshotAt(t.Context(), version)
		Must(t, err)
		want = append(want, snapshot.Segment.Checkpoint.Sidecars...)
	}
	slices.Sort(want)
	_, err := CleanLog(t.Context(), table.Table, CleanLogOptions{Now: now})
	Must(t, err)
	Equal(t, "sidecars", table.Names("_delta_log/_sidecars"), want)
}

func TestCleanLogDeletesNothingIfTheNewStartLacksASidecar(t *testing.T) {
	table := agedLog(t, Features("+v2Checkpoint"), "delta.checkpointPolicy=v2")
	snapshot, err := table.SnapshotAt(t.Context(), 3)
	Must(t, err)
	sidecar := snapshot.Segment.Checkpoint.Sidecars[0]
	table.Delete("_delta_log/_sidecars/" + sidecar)
	result, err := CleanLog(t.Context(), table.Table, CleanLogOptions{})
	Fails(t, err, sidecar)
	Equal(t, "deleted", result.FilesDeleted, 0)
}

func TestProtectedCheckpointsGoAllAtOnceOrNotAtAll(t *testing.T) {
	for before, want := range map[string]int64{"3": 4, "4": 0} {
		table := agedLog(t, Features("checkpointProtection"), "delta.requireCheckpointProtectionBeforeVersion="+before)
		Equal(t, "deleted when protected before "+before, cleanLog(t, table).FilesDeleted, want)
	}
}

func TestCleanLogSurvivesEveryFault(t *testing.T) {
	original := agedLog(t, Features("+v2Checkpoint"), "delta.checkpointPolicy=v2")
	storagetest.EachFault(t, original.Store, func(t *testing.T, faulty *storagetest.Faulty) {
		table := Copy(t, original.Root)
		table.Age(-2*day, LogName(5, "json"))
		options := CleanLogOptions{Now: time.Now().Add(31 * day)}
		if _, err := CleanLog(t.Context(), table.Via(faulty), options); err == nil {
			Equal(t, "files after success", len(table.Names("_delta_log")), 10)
		}
		Equal(t, "live", table.LivePaths(), "1 2 3 4 5 6")
		// A second try reads the oldest version that is kept, in full.
		result, err := CleanLog(t.Context(), table.Table, options)
		Must(t, err)
		Equal(t, "start and files", []int{int(*result.KeptFromVersion), len(table.Names("_delta_log"))}, []int{3, 10})
	})
}

func TestSecondCheckpointWritesNothing(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"), Remove("b", 0))
	mustCheckpoint(t, table, 0)
	result, err := Checkpoint(t.Context(), table.Via(storage.ReadOnly(table.Store)), CheckpointOptions{})
	Must(t, err)
	Equal(t, "result", result, CheckpointResult{Format: "classic", Files: 1, Tombstones: 1})
}

package maintain

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

const (
	old = 20 * day
	// The protocol's example of a relative deletion vector, and its file.
	vectorID   = "ab^-aqEH.-t@S}K{vb[*k^"
	vectorFile = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
)

var immediately = VacuumOptions{Retain: new(time.Duration(0)), UnsafeShortRetention: true}

func put(table *Table, age time.Duration, names ...string) {
	for _, name := range names {
		table.Write(name, "0123456789")
	}
	table.Age(age, names...)
}

// remaining lists the files outside the table's own log.
func remaining(table *Table) string {
	return strings.Join(slices.DeleteFunc(table.Names(""), func(name string) bool { return strings.HasPrefix(name, "_delta_log/") }), " ")
}

var statedTime = regexp.MustCompile(`"(?:timestamp|deletionTimestamp)":(\d+)`)

// agreeClocks makes the store date each commit at the earliest time that it states.
func agreeClocks(table *Table) {
	for _, name := range table.Names("_delta_log") {
		var age time.Duration
		for _, match := range statedTime.FindAllStringSubmatch(table.Read("_delta_log/"+name), -1) {
			millis, _ := strconv.ParseInt(match[1], 10, 64)
			age = max(age, time.Since(time.UnixMilli(millis)))
		}
		if age > 0 {
			table.Age(age, "_delta_log/"+name)
		}
	}
}

func vacuum(t *testing.T, table *Table, options VacuumOptions) VacuumResult {
	t.Helper()
	agreeClocks(table)
	result, err := Vacuum(t.Context(), table.Table, options)
	Must(t, err)
	return result
}

func mustKeepAll(t *testing.T, table *Table, options VacuumOptions, cause string) error {
	t.Helper()
	agreeClocks(table)
	before := table.Names("")
	_, err := Vacuum(t.Context(), table.Table, options)
	Fails(t, err, cause)
	Equal(t, "files", table.Names(""), before)
	return err
}

func mustCheckpoint(t *testing.T, table *Table, age time.Duration) {
	t.Helper()
	_, err := Checkpoint(t.Context(), table.Table, CheckpointOptions{Now: time.Now().Add(-age)})
	Must(t, err)
}

func info(operation string, age time.Duration, parameters string) string {
	return fmt.Sprintf(`{"commitInfo":{"timestamp":%d,"operation":%q,"operationParameters":{%s}}}`,
		time.Now().Add(-age).UnixMilli(), operation, parameters)
}

// mixedTable has a file of each standing.
func mixedTable(t *testing.T) *Table {
	table := New(t, Legacy, Metadata(), Add("live"), Add("p/recent"), Add("p/expired"))
	table.WriteCommit(1, Remove("p/recent", time.Hour), Remove("p/expired", 8*day), Remove("long-gone", 8*day))
	put(table, 30*day, "live", "p/recent", "p/expired", "q/orphan")
	put(table, 6*day, "uncommitted")
	agreeClocks(table)
	return table
}

func TestVacuumAgesRemovedFilesByTombstoneAndOthersByFileTime(t *testing.T) {
	table := mixedTable(t)
	result := vacuum(t, table, VacuumOptions{})
	Equal(t, "files", remaining(table), "live p/recent uncommitted")
	Equal(t, "result", JSON(result), `{"files_deleted":2,"bytes_deleted":20,"folders_deleted":0,"dry_run":false,"version":3,"mode":"full",`+
		`"retention_seconds":604800,"tombstoned":{"files":1,"bytes":10},"orphans":{"files":1,"bytes":10},"notes":[]}`)
	commits := table.Latest().Commits
	Equal(t, "start", []any{commits[2].Operation, commits[2].Details().Metrics["sizeOfDataToDelete"]}, []any{"VACUUM START", "20"})
	Equal(t, "end", []any{commits[3].Operation, commits[3].Details().Parameters["status"]}, []any{"VACUUM END", "COMPLETED"})

	Equal(t, "version of a second vacuum", vacuum(t, table, VacuumOptions{}).Version, nil)
	Equal(t, "latest", table.Latest().Version, 3)
}

func TestDryRunWritesNothing(t *testing.T) {
	table := mixedTable(t)
	result, err := Vacuum(t.Context(), table.Via(storage.ReadOnly(table.Store)), VacuumOptions{DryRun: true})
	Must(t, err)
	Equal(t, "files", result.Files, []File{{"p/expired", 10, false}, {"q/orphan", 10, true}})
}

func TestShortRetentionNeedsConsent(t *testing.T) {
	for property, safe := range map[string]time.Duration{"interval 1 hour": 7 * day, "interval 30 days": 30 * day} {
		table := New(t, Legacy, Metadata(fileRetentionKey+"="+property))
		Equal(t, "default", vacuum(t, table, VacuumOptions{}).RetentionSeconds, safe.Seconds())
		err := mustKeepAll(t, table, VacuumOptions{Retain: new(safe - time.Hour)}, "--unsafe-short-retention")
		Equal(t, "is a refusal", refusal.Is(err), true)
	}
}

func TestWritesInFlightAreKeptForADayWhateverTheRetention(t *testing.T) {
	table := New(t, Legacy, Metadata(), Remove("removed", time.Second))
	put(table, 23*time.Hour, "in-flight", "removed")
	put(table, 25*time.Hour, "abandoned")
	vacuum(t, table, immediately)
	Equal(t, "files", remaining(table), "in-flight")
}

func TestDeletionVectorFileIsKeptWhileAnyActionNeedsIt(t *testing.T) {
	for _, test := range []struct {
		action string
		kept   bool
	}{
		{Add("a", Vector("u", vectorID)), true},
		{Add("a", Vector("p", "file:ROOT/"+vectorFile)), true},
		{Add("a") + Remove("b", day, Vector("u", vectorID)), true},
		{Add("a"), false},
	} {
		for _, lite := range []bool{false, true} {
			table := New(t, Features("+deletionVectors"), Metadata(), Remove("a", old, strings.Replace(Vector("u", vectorID), `"offset":1`, `"offset":50`, 1)))
			table.WriteCommit(1, strings.Replace(test.action, "ROOT", table.Root, 1))
			put(table, old, "a", vectorFile)
			table.Root += "/"
			vacuum(t, table, VacuumOptions{Lite: lite})
			Equal(t, test.action, remaining(table), map[bool]string{true: "a " + vectorFile, false: "a"}[test.kept])
		}
	}
}

func TestHiddenNamesAndNestedTablesAreLeftAlone(t *testing.T) {
	kept := []string{
		".hidden", "_SUCCESS", "_checkpoints/offsets/0", "_delta_index/i", "_p=1/_temporary/a", "_p=1/live", "_pq/a",
		"inner/_delta_log/00000000000000000000.json", "inner/data", "inner/deep/data", "metadata/v1.json",
	}
	for _, lite := range []bool{false, true} {
		table := New(t, Legacy, MetadataOf(Struct(Column("_p", "long")), []string{"_p"}), Add("_p=1/live"),
			Remove("_p=1/dead", old), Remove("inner/data", old), Remove("_pq/a", old))
		put(table, old, append(kept, "_p=1/dead")...)
		vacuum(t, table, VacuumOptions{Lite: lite})
		Equal(t, "files", remaining(table), strings.Join(kept, " "))
	}
}

func TestNothingOutsideTheTableOrBehindALinkIsDeleted(t *testing.T) {
	for _, lite := range []bool{false, true} {
		parent := Empty(t)
		table := Open(t, parent.Path("t"))
		table.WriteCommit(0, Legacy, Metadata(), Add("link/live"), Add("file:"+table.Root+"/absolute"), Add("s3://alias/t/aliased"),
			Add("file:"+parent.Root+"/gone"), Remove("file:"+parent.Root+"/t2/source", old), Remove("../t2/source", old),
			Remove("link/source", old), Remove("absolute", old), Remove("aliased", old), Remove("file://"+table.Root+"/dead", old))
		put(parent, old, "t2/live", "t2/source", "t/absolute", "t/aliased", "t/dead")
		if err := os.Symlink(parent.Path("t2"), table.Path("link")); err != nil {
			t.Skip(err)
		}
		Equal(t, "deleted", vacuum(t, table, VacuumOptions{Lite: lite}).FilesDeleted, 1)
		Equal(t, "inside", remaining(table), "absolute aliased link")
		Equal(t, "outside", parent.Names("t2"), []string{"live", "source"})
	}
}

func TestPathsAreDecodedOnceAndOnlyRealDeletionsCounted(t *testing.T) {
	for _, lite := range []bool{false, true} {
		table := New(t, Legacy, Metadata(), Add("p=a%253Ab%20c/live+1"), Remove("p=a%253Ab%20c/dead", old), Remove("absent", old))
		put(table, old, "p=a%3Ab c/live+1", "p=a%3Ab c/dead", "p=a%3Ab c/.dead.crc")
		Equal(t, "deleted", vacuum(t, table, VacuumOptions{Lite: lite}).FilesDeleted, 1)
		Equal(t, "files", remaining(table), "p=a%3Ab c/live+1")
	}
}

func TestChangeDataGoesOnlyPastRetention(t *testing.T) {
	for _, lite := range []bool{false, true} {
		table := New(t, info("DELETE", old, ""), Legacy, Metadata(), `{"cdc":{"path":"_change_data/old"}}`)
		table.WriteCommit(1, info("DELETE", day, ""), `{"cdc":{"path":"_change_data/new"}}`)
		put(table, old, "_change_data/old", "_change_data/new")
		Equal(t, "tombstoned", vacuum(t, table, VacuumOptions{Lite: lite}).Tombstoned.Files, 1)
		Equal(t, "files", remaining(table), "_change_data/new")
	}
}

func TestRemoveWithoutATimeIsAsOldAsItsCommit(t *testing.T) {
	table := New(t, info("DELETE", day, ""), Legacy, Metadata(), `{"remove":{"path":"a"}}`)
	put(table, old, "a")
	Equal(t, "deleted", vacuum(t, table, VacuumOptions{}).FilesDeleted, 0)
}

func TestNothingIsDeletedFromATableThatIsNotUnderstood(t *testing.T) {
	for line, cause := range map[string]string{
		Features("+vacuumProtocolCheck", "future"): "future",
		Features("+catalogManaged"):                "catalogManaged",
		Metadata(fileRetentionKey + "=a while"):    fileRetentionKey,
		Add("missing"):                             "missing is part of the table",
		Add("live", Vector("u", vectorID)):         vectorFile,
		Add("live", Vector("z", "")):               "storage type",
		Add("100%"):                                "not a URI",
		`{"add":`:                                  "damaged",
	} {
		table := mixedTable(t)
		table.WriteCommit(2, line)
		_ = mustKeepAll(t, table, VacuumOptions{}, cause)
	}
}

func TestRetentionLongerThanTheCheckpointRemembersIsReadFromCommits(t *testing.T) {
	table := New(t, info("DELETE", 3*day, ""), Legacy, Metadata(fileRetentionKey+"=1 day"), Remove("recent", 3*day), Remove("expired", 9*day))
	table.WriteCommit(1, info("WRITE", 0, ""))
	mustCheckpoint(t, table, 0)
	put(table, old, "recent", "expired")
	Equal(t, "tombstoned", vacuum(t, table, VacuumOptions{}).Tombstoned.Files, 1)
	Equal(t, "files", remaining(table), "recent")

	table.Delete(LogName(0, "json"))
	err := mustKeepAll(t, table, VacuumOptions{}, "--retain 24h")
	Equal(t, "is a refusal", refusal.Is(err), true)
}

func TestLiteFindsNoOrphansAndListsOnlyWhatItMust(t *testing.T) {
	table := mixedTable(t)
	result := vacuum(t, table, VacuumOptions{Lite: true})
	Equal(t, "files", remaining(table), "live p/recent q/orphan uncommitted")
	Equal(t, "mode and folders", []any{result.Mode, result.foldersListed}, []any{"lite", int64(2)})
}

func TestLiteFallsBackToAListingWhenCommitsAreGone(t *testing.T) {
	table := New(t, Legacy, Metadata(), Remove("forgotten", 40*day))
	table.WriteCommit(1, info("WRITE", 30*day, ""))
	mustCheckpoint(t, table, 0)
	table.Delete(LogName(0, "json"))
	put(table, 40*day, "forgotten")
	result := vacuum(t, table, VacuumOptions{Lite: true})
	Equal(t, "mode, notes, deleted", []any{result.Mode, len(result.Notes), result.FilesDeleted}, []any{"full", 1, int64(1)})
	Equal(t, "mode once that gap is dealt with", vacuum(t, table, VacuumOptions{Lite: true}).Mode, "lite")
}

func TestFileThatIsRestoredDuringTheListingIsSpared(t *testing.T) {
	table := mixedTable(t)
	var once sync.Once
	result, err := Vacuum(t.Context(), table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method == "PutIfAbsent" {
			once.Do(func() { table.WriteCommit(2, Add("p/expired")) })
		}
	}}), VacuumOptions{})
	Must(t, err)
	Equal(t, "deleted", result.FilesDeleted, 1)
	Equal(t, "files", remaining(table), "live p/expired p/recent uncommitted")
}

func TestOnlyOldEmptyFoldersAreDeleted(t *testing.T) {
	table := New(t, Legacy, Metadata())
	for _, name := range []string{"old", "new", "_hidden"} {
		Must(t, os.Mkdir(table.Path(name), 0o777))
	}
	table.Age(old, "old", "_hidden", "")
	Equal(t, "folders", vacuum(t, table, VacuumOptions{}).FoldersDeleted, 1)
	_, err := os.Stat(table.Path("old"))
	Equal(t, "it is gone", errors.Is(err, os.ErrNotExist), true)
}

func TestVacuumSurvivesEveryFault(t *testing.T) {
	storagetest.EachFault(t, Empty(t).Store, func(t *testing.T, faulty *storagetest.Faulty) {
		table := mixedTable(t)
		result, err := Vacuum(t.Context(), table.Via(faulty), VacuumOptions{})
		Equal(t, "live", table.LivePaths(), "live")
		if gone := int64(5 - len(strings.Fields(remaining(table)))); result.FilesDeleted > gone || err == nil && result.FilesDeleted != 2 {
			t.Errorf("reported %d deletions and %v, and %d files are gone", result.FilesDeleted, err, gone)
		}
		vacuum(t, table, VacuumOptions{})
		Equal(t, "files after a second try", remaining(table), "live p/recent uncommitted")
	})
}

// Everything is far past retention here, so all that protects a file is the log.
func TestCorpusSurvivesAllMaintenance(t *testing.T) {
	later := time.Now().Add(1000 * day)
	for _, entry := range Corpus(t) {
		if entry.Status != "valid" || entry.LogOnly {
			continue
		}
		t.Run(entry.ID, func(t *testing.T) {
			t.Parallel()
			table := Copy(t, entry.Path)
			snapshot := table.Latest()
			for cause, refused := range map[string]bool{
				"liquid":  slices.Contains(entry.WriterFeatures, "liquid"),
				"UniForm": snapshot.Metadata.Configuration["delta.universalFormat.enabledFormats"] != "",
			} {
				if refused {
					Fails(t, snapshot.CheckSupported(delta.OpVacuum), cause)
					return
				}
			}
			before := table.LivePaths()
			vacuum(t, table, VacuumOptions{Now: later, DryRun: true})
			vacuum(t, table, VacuumOptions{Now: later, DryRun: true, Lite: true})
			_, err := Checkpoint(t.Context(), table.Table, CheckpointOptions{Now: later})
			Must(t, err)
			_, err = CleanLog(t.Context(), table.Table, CleanLogOptions{Now: later})
			Must(t, err)
			vacuum(t, table, VacuumOptions{Now: later})
			Equal(t, "live", table.LivePaths(), before)
			for _, file := range table.Live() {
				name, err := table.FileName(file.Path)
				Must(t, err)
				_, err = os.Stat(name)
				Must(t, err)
				_, err = table.DeletedRows(t.Context(), file)
				Must(t, err)
			}
		})
	}
}

func TestInterleavingLosesAndRepeatsNoFile(t *testing.T) {
	var files []File
	for count := range int64(20) {
		for stretches := 1; stretches < 8; stretches++ {
			mixed := interleaved(files, stretches)
			slices.SortFunc(mixed, func(a, b File) int { return int(a.Bytes - b.Bytes) })
			if !slices.Equal(mixed, files) {
				t.Errorf("%d files in %d stretches became %v", count, stretches, mixed)
			}
		}
		files = append(files, File{Bytes: count})
	}
	if mixed := interleaved(files[:5], 2); !slices.Equal(mixed, []File{files[0], files[3], files[1], files[4], files[2]}) {
		t.Errorf("five files in two stretches became %v", mixed)
	}
}

package delta_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

// remote makes a local store take the paths meant for object stores.
type remote struct{ storage.Store }

func (remote) Remote() bool { return true }

func checkpoint(t *testing.T, table *Table) delta.WrittenCheckpoint {
	t.Helper()
	written, err := table.Latest().WriteCheckpoint(t.Context(), time.Now())
	Must(t, err)
	return written
}

func TestFileIsIdentifiedByPathAndVectorInEitherOrder(t *testing.T) {
	add, remove := Add("a", Vector("p", "/new")), Remove("a", 0, Vector("p", "/old"))
	for _, lines := range [][]string{{add, remove}, {remove, add}} {
		for _, withCheckpoint := range []bool{false, true} {
			table := New(t, Features("+deletionVectors"), Metadata(), Add("a", Vector("p", "/old")))
			if withCheckpoint {
				checkpoint(t, table)
			}
			table.WriteCommit(1, lines...)
			Equal(t, "live", table.LivePaths(), "a")
			Equal(t, "vector", table.Live()[0].DeletionVector.PathOrInlineDV, "/new")
		}
	}
}

func TestARemoveMatchesOnlyTheSpellingsThatSparkMatches(t *testing.T) {
	for _, withCheckpoint := range []bool{false, true} {
		table := New(t, Legacy, Metadata(), Add("p=é/a"), Add("/t/b"), Add("c+d"), Add("e%253A"))
		if withCheckpoint {
			checkpoint(t, table)
		}
		table.WriteCommit(1, Remove("p=%C3%A9/a", 0), Remove("file:///t/b", 0), Remove("c%20d", 0), Remove("e%3A", 0))
		Equal(t, "live", table.LivePaths(), "c+d e%253A p=é/a")
	}
}

func TestDeletionVectorIsHonouredWithThePropertyOff(t *testing.T) {
	file := New(t, Features("+deletionVectors"), Metadata("delta.enableDeletionVectors=false"),
		Add("a", Vector("p", "/v"), Stats(`{"numRecords":10,"tightBounds":false}`))).Live()[0]
	Equal(t, "physical and deleted rows", []int64{file.NumRecords, file.DeletedCount()}, []int64{10, 2})
}

func TestRowCountsInAnySpelling(t *testing.T) {
	for stats, want := range map[string]int64{
		`{"numRecords":0}`: 0, `{"numRecords": 7}`: 7, `{"minValues":{"numRecords":1},"numRecords":7}`: 7,
		`{"minValues":{"numRecords":1}}`: -1, `{"numRecords":null}`: -1, `{"numRecords":1.5}`: -1, `{"numRecords":12`: 12,
		`{"numRecords":-3}`: -1, `{"numRecords":99999999999999999999}`: -1, `not JSON`: -1, ``: -1,
	} {
		table := New(t, Legacy, Metadata(), Add("a", Stats(stats)))
		Equal(t, stats+" in a commit", table.Live()[0].NumRecords, want)
		checkpoint(t, table)
		Equal(t, stats+" in a checkpoint", table.Live()[0].NumRecords, want)
		Equal(t, "text", table.Live()[0].Stats, stats)
	}
}

func TestOnlyWholeLogNamesCount(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	for _, suffix := range []string{"json.tmp", "json.1.tmp", "checkpoint.parquet.tmp", "checkpoint.x.json", "JSON"} {
		table.Write(LogName(1, suffix), "junk")
	}
	table.Write("_delta_log/1.json", "junk")
	table.Write("_delta_log/.00000000000000000001.json.crc", "junk")
	Equal(t, "version", table.Latest().Version, 0)
}

func TestIncompleteOrEmptyCheckpointIsPassedOver(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	checkpoint(t, table)
	table.WriteCommit(1, Add("b"))
	table.WriteCommit(2, Add("c"))
	table.Write(LogName(1, "checkpoint.0000000001.0000000003.parquet"), "junk")
	table.Write(LogName(1, "checkpoint.0000000003.0000000003.parquet"), "junk")
	table.Write(LogName(1, "checkpoint.0000000002.0000000002.parquet"), "junk")
	table.Write(LogName(2, "checkpoint.parquet"), "")
	Equal(t, "checkpoint", table.Latest().Segment.Checkpoint.Version, 0)
	Equal(t, "live", table.LivePaths(), "a b c")
}

func TestLastCheckpointIsOnlyAHint(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	table.WriteCommit(1, Add("b"))
	checkpoint(t, table)
	table.WriteCommit(2, Add("c"))
	for _, hint := range []string{
		`{"version":1,"size":9000000000,"parts":1}`, `{"version":0}`, `{"version":2}`, `{"version":99}`, `{"vers`, ``,
	} {
		table.Write("_delta_log/_last_checkpoint", hint)
		snapshot, err := table.Via(remote{table.Store}).Snapshot(t.Context())
		Must(t, err)
		Equal(t, hint, []int64{snapshot.Version, snapshot.Segment.Checkpoint.Version, snapshot.Segment.Commits}, []int64{2, 1, 1})
	}
}

func TestCompactionStandsInForMissingCommits(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	table.WriteCommit(1, Add("b"))
	table.Write(LogName(1, "00000000000000000003.compacted.json"), Add("c")+Remove("b", 0))
	table.WriteCommit(4, Add("d"))
	Equal(t, "live", table.LivePaths(), "a c d")
}

func TestDamagedLogNamesItsCause(t *testing.T) {
	for line, cause := range map[string]string{
		Add("a")[:30]:                    "cut short",
		`{"add":{"size":1}}`:             "no path",
		Add("a", `"size":"big"`):         "whole number",
		`{"txn":{"version":"one"}}`:      "txn action",
		Add("a", `"partitionValues":[]`): "add action",
		"\x00\x00\x00":                   "bad JSON",
	} {
		table := New(t, Legacy, Metadata())
		table.Write(LogName(1, "json"), line)
		_, err := table.Snapshot(t.Context())
		Fails(t, err, cause)
		Fails(t, err, "00000000000000000001.json")
	}
	_, err := Empty(t).Snapshot(t.Context())
	Equal(t, "an empty folder is no table", errors.Is(err, delta.ErrNotATable), true)
}

func TestALiveFileOfNegativeSizeIsDamage(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a", `"size":-1`))
	Fails(t, table.Latest().Files(t.Context(), delta.WithPath, func(*delta.Add) error { return nil }), "gives a a size of -1")
	table.WriteCommit(1, Remove("a", 0, `"size":-1`), Add("b"))
	Equal(t, "live files", len(table.Live()), 1)
}

func TestUnknownActionsAndLooseSpacingAreAccepted(t *testing.T) {
	table := New(t, Legacy+"\r", "", `{"future":{"a":[1,{}]}, "add":null}`, Metadata(), "{ \"add\" : {\n \"path\" : \"a\", \"new\": 1 } }")
	Equal(t, "live", table.LivePaths(), "a")
}

// Whatever byte is changed, reading must end in an error or a result, never a panic.
func TestDamagedCheckpointNeverPanics(t *testing.T) {
	table := richTable(t, "delta.checkpoint.writeStatsAsJson=false")
	name := "_delta_log/" + checkpoint(t, table).Files[0]
	whole, failures := []byte(table.Read(name)), 0
	for at := 0; at < len(whole); at += 7 {
		whole[at] ^= 1 << (at % 8)
		Must(t, os.WriteFile(table.Path(name), whole, 0o666))
		whole[at] ^= 1 << (at % 8)
		snapshot, err := table.Snapshot(t.Context())
		if err == nil {
			err = snapshot.Scan(t.Context(), delta.AllFields, func(*delta.Add) error { return nil }, func(*delta.Remove) error { return nil })
		}
		if err != nil {
			failures++
		}
	}
	Equal(t, "some damage was noticed", failures > 0, true)
}

func TestCommitsAreReadOnce(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a", Stats(`{"numRecords":1}`)))
	table.WriteCommit(1, `{"commitInfo":{"timestamp":5,"operation":"WRITE"}}`, Add("b"), Remove("a", 0))
	var reads atomic.Int64
	snapshot, err := table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method != "List" {
			reads.Add(1)
		}
	}}).Snapshot(t.Context())
	Must(t, err)
	Must(t, snapshot.Files(t.Context(), delta.AllFields, func(*delta.Add) error { return nil }))
	Equal(t, "reads", reads.Load(), 2)
	last := snapshot.Commits[1]
	Equal(t, "commit", fmt.Sprint(last.Operation, last.Timestamp.UnixMilli(), last.FilesAdded, last.FilesRemoved, last.DataChange), "WRITE5 1 1 true")
}

func TestStatisticsPastTheMemoryAllowanceAreReadAgain(t *testing.T) {
	stats := `{"numRecords":1,"padding":"` + strings.Repeat("x", 6<<20) + `"}`
	table := New(t, Legacy, Metadata())
	for version := range int64(4) {
		table.WriteCommit(version+1, Add(fmt.Sprint("kept", version), Stats(stats)), Add(fmt.Sprint(version)), Remove(fmt.Sprint(version-1), 0))
	}
	Equal(t, "live", table.LivePaths(), "3 kept0 kept1 kept2 kept3")
	for _, file := range table.Live()[1:] {
		Equal(t, file.Path+" has its statistics", file.Stats == stats, true)
	}
}

func TestVisitErrorEndsTheScan(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"), Add("b"))
	checkpoint(t, table)
	stop, visits := errors.New("stop"), 0
	err := table.Latest().Files(t.Context(), 0, func(*delta.Add) error { visits++; return stop })
	Equal(t, "error and visits", []any{err, visits}, []any{stop, 1})
}

func TestHistoryReadsAnyJSONInCommitInfo(t *testing.T) {
	table := New(t, Legacy, Metadata())
	table.Age(time.Hour, LogName(0, "json"))
	table.WriteCommit(1, `{"commitInfo":{"timestamp":"x","inCommitTimestamp":9,"operation":"OPTIMIZE","readVersion":0,`+
		`"operationParameters":{"auto":false,"by":["a"]},"operationMetrics":{"files":{"max":1},"n":"2"},"tags":7}}`)
	commits, err := table.History(t.Context(), 0)
	Must(t, err)
	Equal(t, "details", commits[0].Details(), delta.CommitDetails{
		Parameters: map[string]string{"auto": "false", "by": `["a"]`}, Metrics: map[string]string{"files": `{"max":1}`, "n": "2"},
		ReadVersion: new(int64(0)),
	})
	Equal(t, "in-commit timestamp", commits[0].Timestamp.UnixMilli(), 9)
	Equal(t, "age without a commitInfo", time.Since(commits[1].Timestamp).Round(time.Minute), time.Hour)
}

func TestListingThatOvertakesAWriterIsRepeated(t *testing.T) {
	table := New(t, Legacy, Metadata())
	table.WriteCommit(2, Add("b"))
	listings := 0
	snapshot, err := table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method != "List" {
			return
		}
		if listings++; listings == 2 {
			table.WriteCommit(1, Add("a"))
			table.WriteCommit(4, Add("d"))
		}
	}}).Snapshot(t.Context())
	Must(t, err)
	Equal(t, "version", snapshot.Version, 2)
}

package delta_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

// rewriting replaces files with one of ten rows.
func rewriting(output string, inputs ...*delta.Add) delta.Transaction {
	add := &delta.Add{Path: output, PartitionValues: inputs[0].PartitionValues, Size: 20, Stats: `{"numRecords":10}`}
	return delta.Transaction{Operation: "OPTIMIZE", Removes: inputs, Adds: []*delta.Add{add}, Metrics: map[string]int64{"numAddedFiles": 1}}
}

func mustCommit(t *testing.T, snapshot *delta.Snapshot, transaction delta.Transaction) int64 {
	t.Helper()
	version, err := snapshot.Commit(t.Context(), transaction)
	Must(t, err)
	return version
}

func mustConflict(t *testing.T, snapshot *delta.Snapshot, transaction delta.Transaction, cause string) {
	t.Helper()
	_, err := snapshot.Commit(t.Context(), transaction)
	Fails(t, err, cause)
	Equal(t, "is a conflict", errors.Is(err, delta.ErrConflict), true)
}

// racing opens the table so that another writer acts just before the first put.
func racing(t *testing.T, table *Table, rival func()) *delta.Snapshot {
	var once sync.Once
	snapshot, err := table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method == "PutIfAbsent" {
			once.Do(rival)
		}
	}}).Snapshot(t.Context())
	Must(t, err)
	return snapshot
}

func TestRemoveRepeatsItsAddAndChangesNoData(t *testing.T) {
	table := New(t, Features("+deletionVectors"), MetadataOf(Struct(Column("p", "string"), Column("id", "long")), []string{"p"}),
		Add("p=é%253A&/a", `"partitionValues":{"p":"é:&"},"baseRowId":0`, Vector("p", "/v")))
	mustCommit(t, table.Latest(), rewriting("b", table.Live()...))
	lines := strings.Split(table.Read(LogName(1, "json")), "\n")
	for i, parts := range [][]string{
		{`{"commitInfo":`, `"operationMetrics":{"numAddedFiles":"1"}`, `"isolationLevel":"SnapshotIsolation"`, `"readVersion":0`},
		{`{"remove":{"path":"p=é%253A&/a"`, `"partitionValues":{"p":"é:&"}`, Vector("p", "/v"), `"baseRowId":0`, `"dataChange":false`},
		{`{"add":{"path":"b"`, `"dataChange":false`},
	} {
		for _, part := range parts {
			if !strings.Contains(lines[i], part) {
				t.Errorf("%s lacks %s", lines[i], part)
			}
		}
	}
	Equal(t, "live", table.LivePaths(), "b")
}

func TestOutputInAnotherPartitionIsRejected(t *testing.T) {
	table := New(t, Legacy, MetadataOf(Struct(Column("p", "string")), []string{"p"}), Add("a", `"partitionValues":{"p":""}`))
	for _, values := range []map[string]*string{nil, {"p": nil}, {"p": new("1")}} {
		transaction := rewriting("b", table.Live()...)
		transaction.Adds[0].PartitionValues = values
		_, err := table.Latest().Commit(t.Context(), transaction)
		Fails(t, err, "not in the partition")
	}
}

func TestWhichWinnersConflict(t *testing.T) {
	identity := func(mark int) string {
		return MetadataOf(Struct(Column("id", "long", fmt.Sprintf(`"delta.identity.start":1,"delta.identity.highWaterMark":%d`, mark))), nil)
	}
	for winner, cause := range map[string]string{
		Add("appended"):                     "",
		Remove("other", 0):                  "",
		`{"txn":{"appId":"a","version":1}}`: "",
		identity(99):                        "",
		Features("+deletionVectors", "domainMetadata"):                                          "",
		`{"domainMetadata":{"domain":"app","configuration":"","removed":false}}`:                "",
		`{"domainMetadata":{"domain":"delta.clustering","configuration":"{}","removed":false}}`: "domain delta.clustering",
		Remove("a%62", 0): "removed or replaced ab",
		Remove("ab", 0) + Add("ab", Vector("p", "/v")): "removed or replaced ab",
		Add("ab", Vector("p", "/v")):                   "removed or replaced ab",
		Metadata("x=y"):                                "schema or properties",
		Features("+deletionVectors", "rowTracking"):    "protocol",
	} {
		table := New(t, Features("+deletionVectors", "domainMetadata"), identity(5), Add("ab"), Add("other"))
		transaction := rewriting("new", table.Live()[0])
		snapshot := racing(t, table, func() {
			table.WriteCommit(1, winner)
			table.WriteCommit(2, Add("later"))
		})
		if cause == "" {
			Equal(t, "version after "+winner, mustCommit(t, snapshot, transaction), 3)
		} else {
			mustConflict(t, snapshot, transaction, cause)
			Equal(t, "version", table.Latest().Version, 2)
		}
	}
}

func TestEveryBatchIsCheckedFromTheVersionThatWasRead(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"), Add("b"), Add("c"))
	snapshot, files := table.Latest(), table.Live()
	table.WriteCommit(1, Remove("b", 0))
	Equal(t, "first batch", mustCommit(t, snapshot, rewriting("x", files[0])), 2)
	mustConflict(t, snapshot, rewriting("y", files[1]), "version 1 removed")
	mustConflict(t, snapshot, rewriting("y", files[0]), "version 2 removed")
	Equal(t, "last batch", mustCommit(t, snapshot, rewriting("z", files[2])), 3)
	Equal(t, "live", table.LivePaths(), "x z")
}

func TestOnlyOneOfManyRivalCompactionsWins(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"), Add("b"))
	files := table.Live()
	var writers sync.WaitGroup
	var snapshots []*delta.Snapshot
	for range 8 { // all before the first commit, after which the files are no longer live
		snapshots = append(snapshots, table.Latest())
	}
	for i, snapshot := range snapshots {
		writers.Go(func() {
			if _, err := snapshot.Commit(t.Context(), rewriting("merged"+fmt.Sprint(i), files...)); err != nil && !errors.Is(err, delta.ErrConflict) {
				t.Error(err)
			}
			if _, err := snapshot.Commit(t.Context(), delta.Transaction{Adds: []*delta.Add{{Path: fmt.Sprint(i)}}, DataChange: true}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	Equal(t, "appends and one merged file", table.LivePaths()[:22], "0 1 2 3 4 5 6 7 merged")
	Equal(t, "files", len(table.Live()), 9)
}

func TestNoCommitIntoAGapOrAnotherTable(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	snapshot, transaction := table.Latest(), rewriting("b", table.Live()...)
	table.WriteCommit(0, Legacy, Metadata(), Add("z"))
	mustConflict(t, snapshot, transaction, "not the one that was read")
	table.Delete(LogName(0, "json"))
	mustConflict(t, snapshot, transaction, "no longer in the log")
	table.WriteCommit(2, Add("c"))
	mustConflict(t, snapshot, transaction, "commit 1 is missing")
}

func TestALargeCommitIsToldFromAnotherOfItsVersion(t *testing.T) {
	padded := func(first string, bytes int) []string {
		return []string{Add(first), Legacy, Metadata(), fmt.Sprintf(`{"commitInfo":{"note":%q}}`, strings.Repeat("x", bytes))}
	}
	const large = 2 << 20
	table := New(t, padded("a", large)...)
	snapshot, transaction := table.Latest(), rewriting("b", table.Live()...)
	for _, other := range [][]string{padded("z", large), padded("a", large+1), padded("a", 0)} {
		table.WriteCommit(0, other...)
		mustConflict(t, snapshot, transaction, "not the one that was read")
	}
	table.WriteCommit(0, padded("a", large)...)
	mustCommit(t, snapshot, transaction)
}

func TestNoCommitAfterAnEmptyOne(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	table.Write(LogName(1, "json"), "")
	table.WriteCommit(2, Add("c"))
	_, err := table.Latest().Commit(t.Context(), rewriting("b", table.Live()...))
	Fails(t, err, "00001.json is empty")
	Equal(t, "version", table.Latest().Version, 2)
}

func TestNoCommitOfFilesThatAVacuumTook(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	snapshot, transaction := table.Latest(), rewriting("b", table.Live()...)
	table.WriteCommit(1, `{"commitInfo":{"operation":"VACUUM END"}}`)
	mustConflict(t, snapshot, transaction, "a vacuum deleted b")
	table.Write("b", "")
	mustCommit(t, snapshot, transaction)
}

func rowTrackingDomain(mark int) string {
	return fmt.Sprintf(`{"domainMetadata":{"domain":"delta.rowTracking","configuration":"{\"rowIdHighWaterMark\":%d}","removed":false}}`, mark)
}

func TestRowIDsStartAboveTheLatestHighWaterMark(t *testing.T) {
	table := New(t, Features("rowTracking", "domainMetadata"), Metadata(), Add("a"), Add("b"), rowTrackingDomain(19))
	files := table.Live()
	snapshot := racing(t, table, func() { table.WriteCommit(1, rowTrackingDomain(99)) })
	mustCommit(t, snapshot, rewriting("x", files[0]))
	mustCommit(t, snapshot, rewriting("y", files[1]))
	for i, file := range table.Live() {
		Equal(t, "row id and version", []int64{*file.BaseRowID, *file.DefaultRowCommitVersion}, []int64{int64(100 + 10*i), int64(2 + i)})
	}
	Equal(t, "mark", table.Latest().Domains["delta.rowTracking"], `{"rowIdHighWaterMark":119}`)
}

func TestNoRowIDsWhileTrackingIsSuspended(t *testing.T) {
	table := New(t, Features("rowTracking", "domainMetadata"), Metadata("delta.rowTrackingSuspended=true"), Add("a"))
	mustCommit(t, table.Latest(), rewriting("b", table.Live()...))
	Equal(t, "base row id", table.Live()[0].BaseRowID, nil)
}

func TestInCommitTimestampRisesWhenOurClockIsBehind(t *testing.T) {
	future := time.Now().Add(time.Hour).UnixMilli()
	stamped := func(millis int64) string { return fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, millis) }
	table := New(t, stamped(future), Features("inCommitTimestamp"), Metadata("delta.enableInCommitTimestamps=true"))
	checkpoint(t, table) // so that the snapshot has replayed no commit
	mustCommit(t, table.Latest(), delta.Transaction{Operation: "VACUUM START"})
	mustCommit(t, racing(t, table, func() { table.WriteCommit(2, stamped(future+50)) }), delta.Transaction{Operation: "VACUUM END"})
	for version, want := range map[int64]int64{1: future + 1, 3: future + 51} {
		prefix := strings.TrimSuffix(stamped(want), "}}")
		Equal(t, "start of the commit", table.Read(LogName(version, "json"))[:len(prefix)], prefix)
	}
}

// retrying sends each put twice, as a client does that missed the first reply.
type retrying struct{ storage.Store }

func (r retrying) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (storage.Outcome, error) {
	if _, err := r.Store.PutIfAbsent(ctx, name, content); err != nil {
		return storage.Unknown, err
	}
	return r.Store.PutIfAbsent(ctx, name, content)
}

func TestCommitThatCollidesWithItselfLandsOnce(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	snapshot, err := table.Via(retrying{table.Store}).Snapshot(t.Context())
	Must(t, err)
	Equal(t, "version", mustCommit(t, snapshot, rewriting("b", table.Live()...)), 1)
	Equal(t, "latest", table.Latest().Version, 1)
}

// The interval makes the commit due a checkpoint, whose failure must not fail it.
func TestCommitReportsItsTrueOutcomeUnderEveryFault(t *testing.T) {
	unknown := 0
	storagetest.EachFault(t, Empty(t).Store, func(t *testing.T, faulty *storagetest.Faulty) {
		table := New(t, Legacy, Metadata("delta.checkpointInterval=2"), Add("a"))
		snapshot, err := table.Via(faulty).Snapshot(t.Context())
		transaction := rewriting("b", table.Live()...)
		table.WriteCommit(1, Add("c"))
		if err == nil {
			_, err = snapshot.Commit(t.Context(), transaction)
		}
		got := fmt.Sprint(table.Latest().Version, " ", table.LivePaths())
		switch {
		case err == nil:
			Equal(t, "after success", got, "2 b c")
		case errors.Is(err, delta.ErrOutcomeUnknown):
			unknown++
			Equal(t, "fault and table", []any{faulty.Fault, got}, []any{storagetest.Outage, "2 b c"})
		default:
			Equal(t, "after "+err.Error(), got, "1 a c")
		}
		if !faulty.Tripped() {
			Equal(t, "commits after the checkpoint", table.Latest().Segment.Commits, 0)
		}
	})
	Equal(t, "unknown outcomes", unknown, 1)
}

func TestCreate(t *testing.T) {
	table, metadata := Empty(t), delta.Metadata{SchemaString: Struct(Column("id", "long"))}
	snapshot, err := table.Create(t.Context(), delta.Protocol{}, metadata)
	Must(t, err)
	Equal(t, "protocol", snapshot.Protocol, delta.Protocol{MinReaderVersion: 1, MinWriterVersion: 2})
	Equal(t, "log has a null", strings.Contains(table.Read(LogName(0, "json")), ":null"), false)
	_, err = table.Create(t.Context(), delta.Protocol{}, metadata)
	Equal(t, "a second time", errors.Is(err, fs.ErrExist), true)
}

func TestInputListedTwiceIsRejected(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	_, err := table.Latest().Commit(t.Context(), rewriting("b", table.Live()[0], table.Live()[0]))
	Fails(t, err, "listed twice")

	table.WriteCommit(1, Add("a", Vector("p", "/v")))
	_, err = table.Latest().Commit(t.Context(), rewriting("b", table.Live()...))
	Fails(t, err, "listed twice")
}

func TestNoCommitAfterAWinnerThatIsStillEmpty(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	transaction := rewriting("b", table.Live()...)
	mustConflict(t, racing(t, table, func() { table.Write(LogName(1, "json"), "") }), transaction, "1.json is empty")
}

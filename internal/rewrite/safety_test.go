package rewrite_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

// leavesNoTrace fails unless the work fails and the table's folder is as it was.
func (b *table) leavesNoTrace(work func() (rewrite.Result, error)) error {
	b.t.Helper()
	before := b.Names(".")
	result, err := work()
	if err == nil || len(result.Added)+len(result.Removed) > 0 {
		b.t.Fatalf("the rewrite gave %+v, %v", result, err)
	}
	Equal(b.t, "files", b.Names("."), before)
	return err
}

func (b *table) failedRewrite() error {
	b.t.Helper()
	return b.leavesNoTrace(func() (rewrite.Result, error) { return b.rewriteVia(b.Store, rewrite.Options{}) })
}

func isNewDataFile(name string) bool { return strings.Contains(name, "/part-") }

func TestACorruptedValueIsNeverCommitted(t *testing.T) {
	// A sound file with these rows takes the new one's place, so that only comparing rows can tell.
	forged := func(values ...int64) func([]byte) []byte {
		return func([]byte) []byte {
			rows := []pt.Group{{}, {}, {}}
			for _, value := range values {
				rows = append(rows, pt.Group{"c": pt.Plain(value)})
			}
			return pt.Write(t, schemaOf(optional("c", long)), rows, pt.Style{})
		}
	}
	for name, test := range map[string]struct {
		damage     func([]byte) []byte
		countsOnly bool
	}{
		"one value":                            {damage: forged(1000, 2000, 1001, 2001, 1002, 2003)},
		"one row for a second copy of another": {damage: forged(1000, 2000, 1001, 2001, 1002, 1002)},
		"a lost row":                           {damage: forged(1000, 2000, 1001, 2001, 1002), countsOnly: true},
		"one byte on disk": {damage: func(data []byte) []byte {
			const inFirstPage = 40
			return slices.Concat(data[:inFirstPage], []byte("?"), data[inFirstPage+1:])
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := numbers(t)
			store := &storagetest.Faulty{Store: b.Store, Before: func(method, name string) {
				if (method == "Read" || method == "Open") && isNewDataFile(name) {
					data, _ := os.ReadFile(name)
					_ = os.WriteFile(name, test.damage(data), 0o600)
				}
			}}
			err := b.leavesNoTrace(func() (rewrite.Result, error) {
				return b.rewriteVia(store, rewrite.Options{CountsOnly: test.countsOnly})
			})
			if !errors.Is(err, rewrite.ErrRowsChanged) {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestTheTableIsRightWhicheverCallFails(t *testing.T) {
	want := numbers(t).rows()
	for _, wrap := range []func(storage.Store) storage.Store{
		func(store storage.Store) storage.Store { return store },
		func(store storage.Store) storage.Store { return farAway{store} },
	} {
		storagetest.EachFault(t, wrap(local.New()), func(t *testing.T, faulty *storagetest.Faulty) {
			b := numbers(t)
			// So little memory that files are read by ranges.
			result, err := b.rewriteVia(faulty, rewrite.Options{Budget: memory.Of(3000)})
			Equal(t, "rows", b.rows(), want)
			if committed := len(b.Live()) == 1; committed != (len(result.Added) == 1) && !errors.Is(err, delta.ErrOutcomeUnknown) {
				t.Errorf("committed is %v, but the rewrite gave %+v, %v", committed, result, err)
			}
		})
	}
}

// during runs another writer's work just before our first commit.
func (b *table) during(work func()) storage.Store {
	once := sync.OnceFunc(work)
	return &storagetest.Faulty{Store: b.Store, Before: func(method, _ string) {
		if method == "PutIfAbsent" {
			once()
		}
	}}
}

func TestAnAppendDoesNotStopARewrite(t *testing.T) {
	b := numbers(t)
	result, err := b.rewriteVia(b.during(func() { b.addValues(long, nil, int64(5)) }), rewrite.Options{})
	Must(t, err)
	Equal(t, "version, files and rows", []int{int(result.Version), len(b.Live()), len(b.rows())}, []int{5, 2, 10})
}

func TestARewriteGivesWayToADeleteAndRemovesItsFiles(t *testing.T) {
	b := numbers(t)
	_, err := b.rewriteVia(b.during(func() { b.WriteCommit(4, Remove("f002.parquet", 0)) }), rewrite.Options{})
	if !errors.Is(err, delta.ErrConflict) || len(b.rows()) != 6 || slices.ContainsFunc(b.Names("."), func(name string) bool { return isNewDataFile("/" + name) }) {
		t.Errorf("the error is %v, and the table holds %v", err, b.Names("."))
	}
}

func TestAnInterruptionKeepsFinishedBins(t *testing.T) {
	b := numbers(t)
	b.addValues(long, nil, int64(5))
	want := b.rows()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	snapshot, err := b.Via(&storagetest.Faulty{Store: b.Store, Before: func(_, name string) {
		if strings.HasSuffix(name, "f003.parquet") {
			interrupt()
		}
	}}).Snapshot(ctx)
	Must(t, err)
	// The budget has room for one bin at a time.
	result, err := rewrite.Run(ctx, snapshot, b.bins(2), rewrite.Options{Budget: memory.Of(1 << 20)})
	if !errors.Is(err, context.Canceled) || len(result.Removed) != 2 || len(b.Live()) != 3 {
		t.Errorf("the rewrite gave %+v, %v", result, err)
	}
	Equal(t, "rows", b.rows(), want)
}

func TestALongRunCommitsInBatches(t *testing.T) {
	b := numbers(t)
	want := b.rows()
	result, err := rewrite.Run(t.Context(), b.Latest(), b.bins(1), rewrite.Options{TargetSize: 1})
	Must(t, err)
	Equal(t, "version", result.Version, 6)
	Equal(t, "rows", b.rows(), want)
}

func TestFilesThatContradictTheLogAreNotRewritten(t *testing.T) {
	b := numbers(t)
	b.Write("f002.parquet", string(pt.Write(t, schemaOf(optional("c", long)), []pt.Group{{}}, pt.Style{})))
	Fails(t, b.failedRewrite(), "it has 1 rows, but the log says 3")
	b.Write("f002.parquet", "not Parquet at all")
	Fails(t, b.failedRewrite(), "f002.parquet")
	b.Delete("f002.parquet")
	Fails(t, b.failedRewrite(), "f002.parquet")

	b = newTable(t, Features("+deletionVectors"), Struct(Column("c", "long")))
	b.add(schemaOf(optional("c", long)), []pt.Group{{}}, pt.Style{}, 1)
	Fails(t, b.failedRewrite(), "names row 1")
}

func TestValuesThatWouldChangeAreNotRewritten(t *testing.T) {
	unsigned := logical(parquet.Int64, parquet.Logical{Kind: parquet.LogicalInteger, Bits: 64, Unsigned: true})
	for _, test := range []struct {
		of    string
		node  parquet.Node
		value any
	}{
		{"integer", long, int64(1 << 31)},
		{"short", long, int64(1 << 15)},
		{"byte", parquet.Node{Type: parquet.Int32}, int32(-129)},
		{"decimal(5,0)", long, int64(100_000)},
		{"decimal(20,0)", decimal(parquet.ByteArray, 0, 38, 0).node, "\x90\x00\x00\x00\x00\x00\x00\x00\x00"},
		{"long", unsigned, int64(-1)},
		{"long", dateForm.node, int32(1)},
		{"float", parquet.Node{Type: parquet.Double}, 0.1},
		{"double", long, int64(1<<53 + 1)},
		{"string", long, int64(1)},
		{"decimal(9,2)", decimal(parquet.Int32, 0, 9, 3).node, int32(1)},
		{"decimal(9,2)", decimal(parquet.Int64, 0, 18, 2).node, int64(1 << 40)},
		{"timestamp", timestamp(parquet.Millis, true, 1).node, int64(1 << 62)},
		{"timestamp", dateForm.node, int32(1)},
		{Struct(Column("a", "long")), long, int64(1)},
	} {
		b := newTable(t, Legacy, Struct(Column("c", test.of)))
		b.addValues(test.node, nil, test.value)
		if err := b.failedRewrite(); !refusal.Is(err) {
			Fails(t, err, "does not fit")
		}
	}
}

func TestAFileWithoutTheTablesColumnsIsRefused(t *testing.T) {
	mapped := Struct(Column("c", "long", `"delta.columnMapping.id":1`, `"delta.columnMapping.physicalName":"col-1"`))
	for mode, cause := range map[string]string{"name": "none of the table's columns", "id": "none of their ids"} {
		b := newTable(t, Features("+columnMapping"), mapped, "delta.columnMapping.mode="+mode)
		b.addValues(long, nil, int64(1))
		Fails(t, b.failedRewrite(), cause)
	}
}

func TestVOrderedFilesAreFoundByTheirFooterAndLeftAlone(t *testing.T) {
	b := numbers(t)
	b.addValues(long, map[string]string{"com.microsoft.parquet.vorder.enabled": "true"}, int64(5))
	if result := b.rewrite(); len(result.Removed) != 3 || len(result.LeftAlone) != 1 || result.LeftAlone[0].Path != "f004.parquet" {
		t.Fatalf("the result is %+v", result)
	}
	before := b.Names(".")
	b.rewrite()
	Equal(t, "files after a second run", b.Names("."), before)
}

func TestATableTooWideForTheBudgetIsRefused(t *testing.T) {
	var columns []string
	for i := range 2000 {
		columns = append(columns, Column(strings.Repeat("c", 1+i%50)+strings.Repeat("d", i/50), "long"))
	}
	b := newTable(t, Legacy, Struct(columns...))
	_, err := b.rewriteVia(b.Store, rewrite.Options{Budget: memory.Of(memory.Minimum)})
	Fails(t, err, "2,000 columns needs --memory 251MB")
}

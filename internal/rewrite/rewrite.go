// Package rewrite replaces a table's files with better ones that hold the same rows.
//
// For each bin it maps every input to the table's schema (package scan), streams the rows that are not deleted into new
// files (package merge), through a sort if there is an order (sort.go), reads those back and compares them (output.go),
// and only then commits (commit.go).
package rewrite

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet/merge"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/scan"
	"github.com/laketune/laketune/internal/units"
)

// Options say how to rewrite.
type Options struct {
	// TargetSize and RowGroupRows, the most rows in a row group, default to 128 MiB and two million.
	TargetSize, RowGroupRows int64
	// CountsOnly checks the new files' row counts, without comparing their rows.
	CountsOnly bool
	// Budget defaults to one of the default size.
	Budget *memory.Budget
	// Rules are those that chose the bins. They say which are sorted, and how.
	Rules layout.Rules
	// MustNotGrow, if set, reports the files that are left alone rather than replaced by noticeably larger ones.
	// It does not apply to sorted bins.
	MustNotGrow func(*delta.Add) bool
	// Operation and Parameters go into the history.
	Operation  string
	Parameters map[string]string
	// BeforeCommit, if set, may amend or delay each commit. If it fails, the work that is not yet committed is discarded.
	BeforeCommit func(context.Context, *delta.Transaction) error
	// Progress, if set, is told of each amount of input that has been read. It is called from several goroutines.
	Progress func(inputBytes int64)
}

// Result is what was committed.
type Result struct {
	// Version is that of the last commit, or the snapshot's if there was none.
	Version        int64
	Added, Removed []delta.Add
	Rows           int64
	LeftAlone      []LeftAlone
	// Dropped names, sorted, what the removed files had beside their rows and the added ones lack.
	Dropped []string
}

// LeftAlone is a file that turned out not to be for rewriting.
type LeftAlone struct {
	Path, Reason string
	// VOrdered is set if the reason is that the footer marks the file as V-Ordered.
	VOrdered bool
}

type run struct {
	Options
	snapshot *delta.Snapshot
	opener   *scan.Opener
	mapper   *scan.Mapper
	stats    *statsRules
	key      *merge.Key // nil if only counts are checked
	tagged   bool
	batch    batch
}

func newRun(snapshot *delta.Snapshot, options Options) (*run, error) {
	if err := snapshot.CheckSupported(delta.OpRewrite); err != nil {
		return nil, err
	}
	options.TargetSize, options.RowGroupRows = cmp.Or(options.TargetSize, 128<<20), cmp.Or(options.RowGroupRows, 2_000_000)
	options.Operation, options.Budget = cmp.Or(options.Operation, "OPTIMIZE"), cmp.Or(options.Budget, memory.Of(memory.Default))
	if options.Progress == nil {
		options.Progress = func(int64) {}
	}
	r := &run{
		Options: options, snapshot: snapshot, mapper: scan.NewMapper(snapshot),
		opener: &scan.Opener{Table: snapshot.Table, Budget: options.Budget},
	}
	if !options.CountsOnly {
		r.key = new(merge.NewKey())
	}
	var err error
	r.stats, err = newStatsRules(snapshot)
	return r, err
}

// Run rewrites each bin: live files of one partition, read with all fields. It commits in batches, so the result
// counts even beside an error. When the context ends, the bins that are finished are still committed.
func Run(ctx context.Context, snapshot *delta.Snapshot, bins [][]delta.Add, options Options) (Result, error) {
	r, err := newRun(snapshot, options)
	if err == nil {
		err = r.checkWidth()
	}
	if err == nil {
		bins = r.splitByCommitSize(bins)
		err = r.checkDisks(ctx, bins)
	}
	if err != nil {
		return Result{Version: snapshot.Version}, err
	}
	r.stats.observeInputs(snapshot, bins, options.Rules.Flawed)
	r.tagged, r.batch = true, batch{run: r, started: time.Now(), result: Result{Version: snapshot.Version}}
	err = r.rewriteBins(ctx, bins)
	if err == nil || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = errors.Join(err, r.batch.commit(ctx))
	} else {
		r.batch.discard()
	}
	return r.batch.result, err
}

func (r *run) rewriteBins(ctx context.Context, bins [][]delta.Add) error {
	running, ctx := bug.WithContext(ctx)
	// More bins than cores, because small ones mostly wait for the store.
	running.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, bin := range bins {
		reserved, err := r.Budget.Reserve(ctx, r.wantedMemory(bin))
		if err != nil {
			return cmp.Or(running.Wait(), err)
		}
		running.Go(func() error {
			defer reserved.Release()
			return r.rewriteBin(ctx, bin, workspace(reserved.Bytes))
		})
	}
	return running.Wait()
}

// wantedMemory is enough for pages and dictionaries of the usual size, or for all of a small bin decompressed.
func (r *run) wantedMemory(bin []delta.Add) int64 {
	var size int64
	for i := range bin {
		size += bin[i].Size
	}
	wanted := 8<<20 + min(32*size, 48<<20+int64(leavesOf(&r.snapshot.Schema))*6<<20)
	if r.Rules.OrderFor(bin) != nil {
		return max(2*wanted, blocksHeld*sortBlockBytes(size))
	}
	return wanted
}

// leastColumnBytes is what a column takes with the smallest pages: those, its dictionary and a block of its spool.
const leastColumnBytes = 128 << 10

func (r *run) checkWidth() error {
	columns := int64(leavesOf(&r.snapshot.Schema))
	if needed := columns * leastColumnBytes; needed > max(r.Budget.Bytes(), memory.Minimum) {
		return refusal.New("a rewrite of %s needs --memory %dMB or more", units.Count(columns, "column"), needed>>20+1)
	}
	return nil
}

func leavesOf(of *delta.Type) (leaves int) {
	for i := range of.Fields {
		leaves += leavesOf(&of.Fields[i].Type)
	}
	for _, part := range []*delta.Type{of.Key, of.Element} {
		if part != nil {
			leaves += leavesOf(part)
		}
	}
	return max(leaves, 1)
}

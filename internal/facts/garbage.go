package facts

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain"
)

// SampledTombstones is how many expired files a plain check looks for, since a vacuum need not leave a trace in the log.
const SampledTombstones = 32

// MinExpiredLogFiles is how many expired files make a log worth cleaning.
const MinExpiredLogFiles = 100

// Reclaimable is what a vacuum would delete.
type Reclaimable struct {
	// Removed holds files that commits removed. Without Deep it covers only those that the snapshot and the recent
	// commits name, and no orphans are known.
	Removed, Orphans layout.Tally
	// Estimated says that Removed is scaled up from a sample.
	Estimated bool
	// Retention is how long removed files are kept.
	Retention time.Duration
	// Unseen says that files may have expired which the log, as far as it was read, no longer names.
	Unseen bool
}

// garbage finds the files that no version within retention needs.
type garbage struct {
	table *Table
	// wanted is false for a table that may not be vacuumed.
	wanted  bool
	cutoff  int64
	expired sample
	// needed holds hashes of paths. A file that gains a deletion vector is both removed and live.
	needed hashList
}

// hashList grows in blocks, since copying millions of hashes to a larger slice stalls the collector.
type hashList struct {
	full [][]uint64
	last []uint64
}

func (l *hashList) add(hash uint64) {
	const blockHashes = 1 << 16
	if l.last = append(l.last, hash); len(l.last) == blockHashes {
		l.full, l.last = append(l.full, l.last), make([]uint64, 0, blockHashes)
	}
}

func (l *hashList) contains(hash uint64) bool {
	holds := func(block []uint64) bool { return slices.Contains(block, hash) }
	return holds(l.last) || slices.ContainsFunc(l.full, holds)
}

func newGarbage(table *Table) *garbage {
	retention, _ := table.Snapshot.Metadata.DeletedFileRetention() // The gate refuses one that does not parse.
	table.Reclaimable.Retention = max(retention, maintain.SafeRetention, table.Choices.Retention)
	return &garbage{
		table: table, expired: sample{limit: SampledTombstones},
		wanted: table.Owner == "" && table.Snapshot.CheckSupported(delta.OpVacuum) == nil,
		cutoff: table.Now.Add(-table.Reclaimable.Retention).UnixMilli(),
	}
}

func (g *garbage) observeLive(file *delta.Add) {
	g.needed.add(xxh3.HashString(file.Path))
}

func (g *garbage) observeRemoved(file *delta.Remove) {
	switch {
	case file.DeletionTimestamp >= g.cutoff:
		g.observeLive(&file.Add)
	case file.DeletionTimestamp > 0:
		g.expired.offer(&file.Add)
	}
}

func (g *garbage) finish(ctx context.Context) {
	switch {
	case !g.wanted:
	case g.table.Deep:
		g.list(ctx)
	default:
		g.probe(ctx)
	}
}

func (g *garbage) list(ctx context.Context) {
	plan, err := maintain.PlanVacuum(ctx, g.table.Snapshot, maintain.VacuumOptions{Now: g.table.Now, AtLeast: g.table.Choices.Retention})
	if err != nil {
		g.table.note("Reclaimable space is unknown, since a vacuum would fail: %s", err)
	}
	g.table.Reclaimable.Removed, g.table.Reclaimable.Orphans = layout.Tally(plan.Tombstoned), layout.Tally(plan.Orphans)
}

func (g *garbage) probe(ctx context.Context) {
	table := g.table.Snapshot.Table
	var (
		group        errgroup.Group
		mu           sync.Mutex
		files, bytes float64
	)
	for file, weight := range g.expired.drawn {
		name, err := table.FileName(file.Path)
		if err != nil || !isInside(table, name) {
			continue
		}
		group.Go(func() error {
			// A file that cannot be opened counts as gone: the figure is a lower bound anyway.
			if size, err := sizeOf(ctx, table, name); err == nil && !g.needed.contains(xxh3.HashString(file.Path)) {
				mu.Lock()
				defer mu.Unlock()
				files, bytes = files+weight, bytes+weight*float64(size)
			}
			return nil
		})
	}
	_ = group.Wait()
	found := &g.table.Reclaimable
	found.Removed, found.Estimated = layout.Tally{Files: whole(files), Bytes: whole(bytes)}, !g.expired.complete()
	commits, created := g.table.History.Commits, g.table.Snapshot.Metadata.CreatedTime
	found.Unseen = len(commits) > 0 && commits[0].Version > 0 && (created == nil || *created < g.cutoff)
}

// findExpiredLog asks for a dry run, which reads a checkpoint, only if the listing shows enough old files.
func (t *Table) findExpiredLog(ctx context.Context, log []delta.LogFile) {
	if t.Owner != "" || t.Snapshot.CheckSupported(delta.OpCleanLog) != nil {
		return
	}
	retention, _ := t.Snapshot.Metadata.LogRetention() // The gate refuses one that does not parse.
	cutoff, beforeOldCheckpoint := t.Now.Add(-max(retention, t.Choices.Retention)), 0
	for i, file := range log {
		if file.Kind == delta.KindCommit && file.Modified.After(cutoff) {
			break
		}
		if file.Kind == delta.KindCheckpoint {
			beforeOldCheckpoint = i
		}
	}
	if beforeOldCheckpoint < MinExpiredLogFiles {
		return
	}
	result, err := maintain.CleanLog(ctx, t.Snapshot.Table, maintain.CleanLogOptions{DryRun: true, Now: t.Now, AtLeast: t.Choices.Retention})
	if err != nil {
		t.note("Expired log files were not counted: %s", err)
	}
	t.ExpiredLog = layout.Tally{Files: result.FilesDeleted, Bytes: result.BytesDeleted}
}

func isInside(table delta.Table, name string) bool {
	root := path.Clean(table.Root)
	return root == "." || strings.HasPrefix(name, strings.TrimSuffix(root, "/")+"/")
}

func sizeOf(ctx context.Context, table delta.Table, name string) (int64, error) {
	file, err := table.Store.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	return file.Size(), file.Close()
}

func whole(estimate float64) int64 { return int64(math.Round(estimate)) }

package rewrite

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/memory"
)

// A batch is committed when it reaches any of these, so that an interruption or a conflict loses little.
const (
	batchInterval = time.Minute
	batchTargets  = 16
	batchFiles    = 50_000
)

// batch gathers finished bins and commits them together.
type batch struct {
	run *run

	mutex    sync.Mutex
	started  time.Time
	pending  []replacement
	inputs   int
	newBytes int64
	result   Result
}

// add takes a replacement, if it has an output.
func (b *batch) add(ctx context.Context, finished replacement, leftAlone []LeftAlone) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.result.LeftAlone = append(b.result.LeftAlone, leftAlone...)
	if finished.output == nil {
		return nil
	}
	// A bin's commit is estimated before it is written, but one file can become any number.
	if bytes := finished.commitBytes(); !memory.Fits(bytes, memory.Half) {
		finished.discard()
		return memory.Refuse("reading the commit of so many new files", bytes, memory.Half)
	}
	b.pending = append(b.pending, finished)
	b.inputs, b.newBytes = b.inputs+len(finished.removed), b.newBytes+sizeOf(finished.added)
	if ctx.Err() != nil || time.Since(b.started) < batchInterval && b.inputs < batchFiles && b.newBytes/batchTargets < b.run.TargetSize {
		return nil
	}
	return b.commit(ctx)
}

// commit commits all that is pending, in as few commits as keep within their size.
// It is not interrupted: that could only turn finished work into an unknown outcome.
func (b *batch) commit(ctx context.Context) error {
	defer func() { b.started, b.pending, b.inputs, b.newBytes = time.Now(), nil, 0, 0 }()
	for len(b.pending) > 0 {
		if err := b.commitTogether(ctx, b.takeOneCommit()); err != nil {
			b.discard()
			return err
		}
	}
	return nil
}

// takeOneCommit removes the first replacements from pending and returns them: at least one, and as many as fit.
func (b *batch) takeOneCommit() []replacement {
	count, bytes := 1, b.pending[0].commitBytes()
	for ; count < len(b.pending); count++ {
		bytes += b.pending[count].commitBytes()
		if bytes > b.run.mostCommitBytes() {
			break
		}
	}
	taken := b.pending[:count]
	b.pending = b.pending[count:]
	return taken
}

// commitTogether makes one commit. It deletes the new files if that is known to have failed.
func (b *batch) commitTogether(ctx context.Context, replacements []replacement) error {
	transaction := delta.Transaction{Operation: b.run.Operation, Parameters: b.run.Parameters}
	for _, finished := range replacements {
		transaction.Adds = append(transaction.Adds, finished.added...)
		transaction.Removes = append(transaction.Removes, finished.removed...)
	}
	transaction.Metrics = metrics(transaction.Adds, transaction.Removes)
	if _, _, tracked := b.run.snapshot.RowTrackingColumns(); tracked {
		transaction.Tags = map[string]string{delta.TagRowIDsPreserved: "true"}
	}
	if b.run.BeforeCommit != nil {
		if err := b.run.BeforeCommit(ctx, &transaction); err != nil {
			discardAll(replacements)
			return err
		}
	}
	version, err := b.run.snapshot.Commit(context.WithoutCancel(ctx), transaction)
	if err != nil && !errors.Is(err, delta.ErrOutcomeUnknown) {
		discardAll(replacements)
	}
	if err != nil {
		return err
	}
	b.result.Version, b.result.Rows = version, b.result.Rows+rowsOf(transaction.Adds)
	for _, finished := range replacements {
		b.result.Dropped = append(b.result.Dropped, finished.dropped()...)
	}
	slices.Sort(b.result.Dropped)
	b.result.Dropped = slices.Compact(b.result.Dropped)
	for _, add := range transaction.Adds {
		b.result.Added = append(b.result.Added, *add)
	}
	for _, remove := range transaction.Removes {
		b.result.Removed = append(b.result.Removed, *remove)
	}
	return nil
}

func (b *batch) discard() { discardAll(b.pending) }

func discardAll(replacements []replacement) {
	for _, finished := range replacements {
		finished.discard()
	}
}

func sizeOf(files []*delta.Add) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

// metrics has the names that Spark gives them, which DESCRIBE HISTORY users know.
func metrics(added, removed []*delta.Add) map[string]int64 {
	values := map[string]int64{
		"numAddedFiles": int64(len(added)), "numAddedBytes": sizeOf(added),
		"numRemovedFiles": int64(len(removed)), "numRemovedBytes": sizeOf(removed), "numDeletionVectorsRemoved": 0,
	}
	for _, file := range removed {
		if file.DeletionVector != nil {
			values["numDeletionVectorsRemoved"]++
		}
	}
	sizes := make([]int64, len(added))
	for i, file := range added {
		sizes[i] = file.Size
	}
	if slices.Sort(sizes); len(sizes) > 0 {
		for quartile, name := range []string{"minFileSize", "p25FileSize", "p50FileSize", "p75FileSize", "maxFileSize"} {
			values[name] = sizes[min(len(sizes)*quartile/4, len(sizes)-1)]
		}
	}
	return values
}

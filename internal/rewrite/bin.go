package rewrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
)

const reasonAlone = "no other small file of the partition can be merged with it: they are V-Ordered, or differ in a way " +
	"that engines can see, such as the calendar or a missing column that has a default"

// replacement is finished work that waits for its commit.
type replacement struct {
	*output
	removed []*delta.Add
}

// binJob is the rewriting of one bin.
type binJob struct {
	*run
	bin     []delta.Add
	sorting *sorting // nil if the rows stay as they lie
	room    workspace
	// waiting holds the groups of files that still need a pass.
	waiting [][]*delta.Add
}

// rewriteBin passes over the bin once for each kind of file in it, and again over a part of it if the whole would grow.
func (r *run) rewriteBin(ctx context.Context, bin []delta.Add, room workspace) error {
	files := make([]*delta.Add, len(bin))
	for i := range bin {
		if bin[i].PartitionKey() != bin[0].PartitionKey() {
			return errors.New("internal error: a bin holds files of two partitions")
		}
		files[i] = &bin[i]
	}
	job := binJob{run: r, bin: bin, sorting: r.sortingOf(bin), room: room, waiting: [][]*delta.Add{files}}
	ctx, release := job.metered(ctx)
	defer release()
	for len(job.waiting) > 0 {
		files, job.waiting = job.waiting[0], job.waiting[1:]
		if err := job.pass(ctx, files); err != nil {
			return err
		}
	}
	return nil
}

// pass merges the files that are like the first, and queues the others.
func (j *binJob) pass(ctx context.Context, files []*delta.Add) error {
	in := &passInput{binInput: j.newBinInput(ctx, files, j.room.inputBytes())}
	out, err := j.mergeAlike(ctx, in)
	in.close()
	if grown, grows := errors.AsType[*growthError](err); grows {
		j.queue(in.setAsideDense(grown))
	} else if err != nil {
		return err
	}
	j.queue(in.unlike)
	return j.batch.add(ctx, replacement{out, in.used}, in.leftAlone)
}

func (j *binJob) queue(files []*delta.Add) {
	if len(files) > 0 {
		j.waiting = append(j.waiting, files)
	}
}

// mergeAlike returns nil if every file is left alone.
func (j *binJob) mergeAlike(ctx context.Context, in *passInput) (out *output, err error) {
	defer bug.Catch(&err)
	if err := in.open(); err != nil || len(in.used) == 0 {
		return nil, err
	}
	if len(in.used) == 1 && !j.gainsAlone(in) {
		in.leaveAlone(in.used[0], reasonAlone)
		return nil, nil
	}
	if j.sorting != nil {
		out, err = j.writeSorted(ctx, in, j.sorting, j.room)
	} else {
		out, err = j.writeGuarded(ctx, in, j.room)
	}
	if err != nil {
		return nil, err
	}
	if j.sorting == nil && len(in.used) == 1 {
		for _, add := range out.added {
			layout.Inherit(add, in.used[0])
		}
	}
	if written := rowsOf(out.added); written != in.seen.Rows {
		out.discard()
		return nil, fmt.Errorf("%w: %d rows were written, but the log has %d", ErrRowsChanged, written, in.seen.Rows)
	}
	return out, nil
}

// gainsAlone reports whether a file that has no other to merge with is worth rewriting. If it were rewritten for
// nothing, every later run would do that again.
func (j *binJob) gainsAlone(in *passInput) bool {
	file := in.used[0]
	return len(j.bin) == 1 || in.dropsData || j.Rules.Flawed[file.Path] || j.sorting != nil && !j.sorting.Holds(file)
}

func rowsOf(files []*delta.Add) (rows int64) {
	for _, file := range files {
		rows += file.NumRecords
	}
	return rows
}

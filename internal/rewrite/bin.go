package rewrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
)

// replacement is finished work that waits for its commit.
type replacement struct {
	*output
	removed []*delta.Add
}

// rewriteBin passes over the bin once for each calendar in it.
func (r *run) rewriteBin(ctx context.Context, bin []delta.Add, room workspace) error {
	sorting := r.sortingOf(bin)
	files := make([]*delta.Add, len(bin))
	for i := range bin {
		if files[i] = &bin[i]; bin[i].PartitionKey() != bin[0].PartitionKey() {
			return errors.New("internal error: a bin holds files of two partitions")
		}
	}
	for len(files) > 0 {
		in := r.newBinInput(ctx, files, room.inputBytes())
		out, err := r.mergeAlike(ctx, in, sorting, room)
		in.close()
		if err != nil {
			return err
		}
		// Rewriting it would gain nothing, and every later run would do it again.
		if len(in.used) == 1 && len(bin) > 1 && !in.sheds && (sorting == nil || sorting.Holds(in.used[0])) {
			out.discard()
			out, in.leftAlone = nil, append(in.leftAlone, LeftAlone{in.used[0].Path, reasonAlone})
		}
		if err := r.batch.add(ctx, replacement{out, in.used}, in.leftAlone); err != nil {
			return err
		}
		files = in.unlike
	}
	return nil
}

// mergeAlike gives nil if every file is left alone.
func (r *run) mergeAlike(ctx context.Context, in *binInput, sorting *sorting, room workspace) (out *output, err error) {
	defer bug.Catch(&err)
	if err := in.advance(); err != nil || in.current == nil {
		return nil, err
	}
	if sorting != nil {
		out, err = r.writeSorted(ctx, in, sorting, room)
	} else {
		out, err = r.write(ctx, in, in.shape, in.encoding, in.used[0].PartitionValues, r.TargetSize, room)
	}
	if err != nil {
		return nil, err
	}
	if sorting == nil && len(in.used) == 1 {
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

func rowsOf(files []*delta.Add) (rows int64) {
	for _, file := range files {
		rows += file.NumRecords
	}
	return rows
}

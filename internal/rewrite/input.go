package rewrite

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/merge"
)

// fileRows gives a file's row groups as segments, without deleted rows, and closes it after the last is released.
type fileRows struct {
	*inputFile
	plan     *plan
	schema   *parquet.Schema
	wanted   []*parquet.Column // of the schema
	progress func(bytes int64)

	group      int
	firstRow   int64
	unreleased int
	abandoned  bool
}

func (f *fileRows) Next() (*merge.Segment, error) {
	if f.group == len(f.RowGroups) {
		return nil, io.EOF
	}
	file, unprepare, err := f.prepare(f.group, f.plan.readsFor(f.wanted))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", f.add.Path, err)
	}
	group := &rowGroup{f.add, file, f.group, f.firstRow}
	dropped, live := f.deletedIn(group)
	f.group, f.firstRow, f.unreleased = f.group+1, f.firstRow+group.rows(), f.unreleased+1
	return &merge.Segment{
		Amount: merge.Amount{Rows: live, Bytes: f.bytesOf(live)},
		Name:   f.add.Path,
		Pages: func(column int) parquet.PageSource {
			if dropped == nil {
				return f.plan.columns[column](group)
			}
			return parquet.Without(f.plan.columns[column](group), f.schema.Columns[column], dropped)
		},
		Release: func() {
			unprepare()
			if f.progress != nil {
				f.progress(f.bytesOf(group.firstRow+group.rows()) - f.bytesOf(group.firstRow))
			}
			f.unreleased--
			f.closeIfDone()
		},
	}, nil
}

func (f *fileRows) Left() merge.Amount {
	rows := f.Rows() - f.firstRow
	if f.deleted != nil {
		rows -= int64(f.deleted.GetCardinality())
		if f.firstRow > 0 {
			rows += int64(f.deleted.Rank(uint64(f.firstRow - 1)))
		}
	}
	return merge.Amount{Rows: rows, Bytes: f.bytesOf(rows)}
}

func (f *fileRows) bytesOf(rows int64) int64 {
	return int64(float64(f.add.Size) * (float64(rows) / float64(max(f.Rows(), 1))))
}

func (f *inputFile) deletedIn(group *rowGroup) (dropped parquet.RowMask, live int64) {
	live = group.rows()
	if f.deleted == nil {
		return nil, live
	}
	deleted := f.deleted.Iterator()
	deleted.AdvanceIfNeeded(uint64(group.firstRow))
	for ; deleted.HasNext() && int64(deleted.PeekNext()) < group.firstRow+group.rows(); live-- {
		if dropped == nil {
			dropped = parquet.NewRowMask(group.rows())
		}
		dropped.Drop(int64(deleted.Next()) - group.firstRow)
	}
	return dropped, live
}

// abandon says that no more segments will be asked for.
func (f *fileRows) abandon() {
	f.abandoned = true
	f.closeIfDone()
}

func (f *fileRows) closeIfDone() {
	if f.abandoned && f.unreleased == 0 {
		f.close()
	}
}

// binInput streams those files of a bin that can be merged with its first.
type binInput struct {
	run      *run
	files    []*delta.Add
	loader   *loader
	shape    *shape
	encoding *encoding
	current  *fileRows
	// only, if set, holds the only columns that will be read.
	only     []*parquet.Column
	progress func(bytes int64)

	waiting        merge.Amount // in the files not opened yet, as far as the log says
	uncountedBytes int64        // of those whose rows it does not give
	seen           merge.Amount

	used, unlike []*delta.Add
	leftAlone    []LeftAlone
	// sheds is set if the rewrite drops deleted rows or columns, which makes it worthwhile even for a lone file.
	sheds bool
}

func (r *run) newBinInput(ctx context.Context, files []*delta.Add, room int64) *binInput {
	in := &binInput{run: r, files: files, encoding: r.newEncoding(files), loader: r.newLoader(ctx, files, room), progress: r.Progress}
	for _, add := range files {
		in.count(add, +1)
	}
	return in
}

func (in *binInput) count(add *delta.Add, sign int64) {
	if add.NumRecords <= 0 {
		in.uncountedBytes += sign * add.Size
		return
	}
	live := add.NumRecords - add.DeletedCount()
	in.waiting.Rows += sign * live
	in.waiting.Bytes += sign * int64(float64(add.Size)*float64(live)/float64(add.NumRecords))
}

func (in *binInput) Left() merge.Amount {
	left := in.waiting
	left.Bytes += in.uncountedBytes
	left.Rows += int64(float64(in.uncountedBytes) * float64(in.seen.Rows) / float64(max(in.seen.Bytes, 1)))
	if in.current != nil {
		rest := in.current.Left()
		left.Rows, left.Bytes = left.Rows+rest.Rows, left.Bytes+rest.Bytes
	}
	return left
}

func (in *binInput) Next() (*merge.Segment, error) {
	for in.current != nil {
		if in.current.group < len(in.current.RowGroups) {
			return in.current.Next()
		}
		if err := in.advance(); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// advance makes current the next file to merge, or nil. The first such file decides the shape.
func (in *binInput) advance() error {
	in.dropCurrent()
	for in.current == nil {
		file, err := in.loader.next()
		if file == nil {
			return err
		}
		in.count(file.add, -1)
		if err = in.admit(file); in.current == nil {
			file.close()
		}
		if err != nil {
			return fmt.Errorf("rewrite %s: %w", file.add.Path, err)
		}
	}
	return nil
}

func (in *binInput) admit(file *inputFile) error {
	if strings.EqualFold(file.KeyValues["com.microsoft.parquet.vorder.enabled"], "true") {
		in.leftAlone = append(in.leftAlone, LeftAlone{Path: file.add.Path, Reason: layout.VOrdered.WhyLeftAlone(), VOrdered: true})
		in.progress(file.add.Size)
		return nil
	}
	shape, err := in.run.shapeFor(file)
	if err != nil {
		return err
	}
	if in.shape == nil {
		in.shape = shape
	} else if shape.kind != in.shape.kind {
		in.unlike = append(in.unlike, file.add)
		return nil
	}
	plan, err := in.shape.planFor(file.Schema)
	if err != nil {
		return err
	}
	in.current = &fileRows{inputFile: file, plan: plan, schema: in.shape.schema, wanted: in.shape.schema.Columns, progress: in.progress}
	if in.only != nil {
		in.current.wanted = in.only
	}
	in.encoding.observe(in.current)
	in.used, in.sheds = append(in.used, file.add), in.sheds || plan.dropsColumns || file.add.DeletionVector != nil
	in.seen.Rows, in.seen.Bytes = in.seen.Rows+file.Rows()-file.add.DeletedCount(), in.seen.Bytes+file.add.Size
	return nil
}

func (in *binInput) dropCurrent() {
	if in.current != nil {
		in.current.abandon()
		in.current = nil
	}
}

func (in *binInput) close() {
	in.dropCurrent()
	in.loader.close()
}

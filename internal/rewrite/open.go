package rewrite

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/storage"
)

const (
	// wholeFileBytes is the size up to which a file is fetched with one call.
	wholeFileBytes = 8 << 20
	// rangeGap is how much unwanted data a remote read spans rather than become two.
	rangeGap = 1 << 20
)

// opener opens the Parquet files of a store.
type opener struct {
	store   storage.Store
	budget  *memory.Budget
	schemas parquet.SchemaCache
	buffers sync.Pool // of *[]byte
}

// openFile is a Parquet file and what its pages are read from.
type openFile struct {
	*parquet.File
	opener *opener
	whole  *[]byte      // of a small file
	ranged storage.File // of a large one
}

// open reads all of a file that is small and of which the caller has room for that much; otherwise only the footer.
func (o *opener) open(ctx context.Context, name string, size, room int64) (_ *openFile, err error) {
	file := &openFile{opener: o}
	if size <= min(room, wholeFileBytes) {
		if file.whole, _ = o.buffers.Get().(*[]byte); file.whole == nil || int64(cap(*file.whole)) <= size {
			file.whole = new(make([]byte, size+size/8+64))
		}
		if *file.whole, err = o.store.Read(ctx, name, *file.whole); err == nil {
			file.File, err = parquet.OpenBytes(*file.whole, &o.schemas)
		}
	} else if file.ranged, err = o.store.Open(ctx, name); err != nil {
		return nil, err
	} else {
		file.File, err = parquet.Open(file.ranged, file.ranged.Size(), &o.schemas)
	}
	if err != nil {
		file.close()
		return nil, err
	}
	return file, nil
}

func (o *opener) footer(ctx context.Context, table delta.Table, add *delta.Add) (*parquet.Footer, error) {
	name, err := table.FileName(add.Path)
	if err != nil {
		return nil, err
	}
	file, err := o.open(ctx, name, add.Size, -1)
	if err != nil {
		return nil, err
	}
	defer file.close()
	return &file.Footer, nil
}

func (f *openFile) close() {
	if f.whole != nil {
		f.opener.buffers.Put(f.whole)
	} else {
		_ = f.ranged.Close() // It was only read.
	}
}

// prepare gives the file through which to read some columns of a row group, and a function to call afterwards.
// Pages of a large local file are read one by one; those of a remote one are first fetched in a few long ranges.
func (f *openFile) prepare(rowGroup int, columns []*parquet.Column) (*parquet.File, func(), error) {
	if f.whole != nil || !f.opener.store.Remote() || f.RowGroups[rowGroup].Rows == 0 {
		return f.File, func() {}, nil
	}
	fetched := &fetchedRanges{spool: f.opener.budget.NewSpool(), ranges: coalesce(f.RowGroups[rowGroup].Chunks, columns)}
	var buf []byte
	for i := range fetched.ranges {
		wanted := &fetched.ranges[i]
		wanted.spooledAt = fetched.spool.Size()
		if size := min(wanted.end-wanted.start, wholeFileBytes); int64(len(buf)) < size {
			buf = make([]byte, size)
		}
		n, err := io.CopyBuffer(fetched.spool, io.NewSectionReader(f.ranged, wanted.start, wanted.end-wanted.start), buf)
		if err != nil || n < wanted.end-wanted.start {
			fetched.spool.Release()
			return nil, nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	return f.WithSource(fetched), fetched.spool.Release, nil
}

type fileRange struct{ start, end, spooledAt int64 }

func coalesce(chunks []parquet.Chunk, columns []*parquet.Column) (ranges []fileRange) {
	wanted := make([]parquet.Chunk, len(columns))
	for i, column := range columns {
		wanted[i] = chunks[column.Index]
	}
	slices.SortFunc(wanted, func(a, b parquet.Chunk) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, chunk := range wanted {
		if len(ranges) == 0 || chunk.Offset > ranges[len(ranges)-1].end+rangeGap {
			ranges = append(ranges, fileRange{start: chunk.Offset})
		}
		last := &ranges[len(ranges)-1]
		last.end = max(last.end, chunk.Offset+chunk.Size)
	}
	return ranges
}

type fetchedRanges struct {
	spool  *memory.Spool
	ranges []fileRange
}

func (f *fetchedRanges) ReadAt(buf []byte, offset int64) (int, error) {
	for _, fetched := range f.ranges {
		if offset >= fetched.start && offset+int64(len(buf)) <= fetched.end {
			return f.spool.ReadAt(buf, fetched.spooledAt+offset-fetched.start)
		}
	}
	return 0, io.ErrUnexpectedEOF
}

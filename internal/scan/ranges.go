package scan

import (
	"cmp"
	"io"
	"slices"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
)

// rangeGap is the largest gap between two wanted ranges that a remote read spans, to save a request.
const rangeGap = 1 << 20

// prepare returns the file through which to read some columns of a row group, and a function to call afterwards.
// Pages of a large local file are read one by one; those of a remote one are first fetched in a few long ranges.
func (f *File) prepare(rowGroup int, columns []*parquet.Column) (*parquet.File, func(), error) {
	if f.whole != nil || !f.opener.Table.Store.Remote() || f.RowGroups[rowGroup].Rows == 0 {
		return f.File, func() {}, nil
	}
	budget := f.opener.Budget
	if budget == nil {
		budget = memory.Of(memory.Default)
	}
	fetched := &fetchedRanges{spool: budget.NewSpool(), ranges: coalesce(f.RowGroups[rowGroup].Chunks, columns)}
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

// coalesce returns the byte ranges that hold the columns' chunks, joining those that lie close together.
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

// fetchedRanges serves reads of a remote file from the ranges that were copied into a spool.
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

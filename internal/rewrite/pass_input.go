package rewrite

import (
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/merge"
)

// passInput is a binInput that has looked one file ahead, so that a file with no other of its kind is known as such
// before anything is written.
type passInput struct {
	*binInput
	// first is the first file, until all its row groups have been given.
	first *fileRows
	// reading is the file that the last segment came from.
	reading *fileRows
}

// open finds the first two files that can be merged.
func (in *passInput) open() error {
	if err := in.advance(); err != nil || in.current == nil {
		return err
	}
	in.first, in.current = in.current, nil
	return in.advance()
}

func (in *passInput) Next() (*merge.Segment, error) {
	const largeChunkBytes = 16 << 20
	segment, err := in.nextSegment()
	if err != nil {
		return nil, err
	}
	chunks := in.reading.RowGroups[in.reading.group-1].Chunks
	segment.Large = slices.ContainsFunc(chunks, func(chunk parquet.Chunk) bool { return chunk.UncompressedSize > largeChunkBytes })
	return segment, nil
}

func (in *passInput) nextSegment() (*merge.Segment, error) {
	if in.first != nil && in.first.group < len(in.first.RowGroups) {
		in.reading = in.first
		return in.first.Next()
	}
	in.dropFirst()
	segment, err := in.binInput.Next()
	in.reading = in.current
	return segment, err
}

func (in *passInput) Left() merge.Amount {
	left := in.binInput.Left()
	if in.first != nil {
		rest := in.first.Left()
		left.Rows, left.Bytes = left.Rows+rest.Rows, left.Bytes+rest.Bytes
	}
	return left
}

func (in *passInput) leaveAlone(file *delta.Add, reason string) {
	in.leftAlone = append(in.leftAlone, LeftAlone{Path: file.Path, Reason: reason})
}

func (in *passInput) dropFirst() {
	if in.first != nil {
		in.first.abandon()
		in.first = nil
	}
}

func (in *passInput) close() {
	in.dropFirst()
	in.binInput.close()
}

package rewrite

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet/merge"
)

// survey learns enough about the inputs to choose a codec. It opens all the files of a small bin, which the merge
// would soon do anyway, and reads a few footers of a large one. It returns the input to merge, and a function to call
// afterwards.
func (j *job) survey(ctx context.Context, input merge.Input, e *encoding, limit int64) (merge.Input, func(), error) {
	if _, isSorted := input.(*merge.Sorted); isSorted || e.last == nil {
		return input, func() {}, nil
	}
	if !fitOpenTogether(e.inputs, limit) {
		unseen := e.inputs[slices.Index(e.inputs, e.last)+1:]
		return input, func() {}, j.sampleCodecs(ctx, unseen, &e.codecs)
	}
	opened := &openedInput{source: input}
	for {
		segment, err := input.Next()
		if errors.Is(err, io.EOF) {
			return opened, opened.releaseUnread, nil
		}
		if err != nil {
			opened.releaseUnread()
			return nil, nil, err
		}
		opened.Segments = append(opened.Segments, segment)
	}
}

// openedInput is an input whose segments have all been taken from their source already.
type openedInput struct {
	merge.Segments
	source merge.Input
}

// Watch implements merge.Watcher on behalf of the source.
func (in *openedInput) Watch(written merge.Written) error {
	if watcher, watches := in.source.(merge.Watcher); watches {
		return watcher.Watch(written)
	}
	return nil
}

func (in *openedInput) releaseUnread() {
	for _, segment := range in.Segments {
		if segment.Release != nil {
			segment.Release()
		}
	}
}

// fitOpenTogether reports whether all the files can be open at once within limit bytes.
func fitOpenTogether(files []*delta.Add, limit int64) bool {
	for _, add := range files {
		limit -= max(add.Size, minWeight)
		if add.DeletionVector != nil {
			limit -= add.NumRecords / 8 // The mask of its deleted rows.
		}
	}
	return limit >= 0 && len(files) <= filesAhead
}

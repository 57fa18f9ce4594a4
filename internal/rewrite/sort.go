package rewrite

import (
	"context"
	"math"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet/curve"
	"github.com/laketune/laketune/internal/parquet/merge"
)

// blocksHeld is the size of a sort's workspace in blocks, including the half that goes to the writer.
const blocksHeld = 10

// sortBlockBytes returns a block size that grows with the square root of the bin's size. Small blocks sort within the
// processor's cache, but too many of them make the merge read in tiny pieces.
func sortBlockBytes(binBytes int64) int64 {
	return int64(math.Sqrt(float64(max(binBytes, 1<<20)) * (512 << 10)))
}

// writeSorted writes the rows in the task's order.
func (j *job) writeSorted(ctx context.Context, in *passInput) (*output, error) {
	schema := in.shape.Schema
	tiling := j.task.Sort.Tiling
	writing := j.workspace / 2
	options := merge.SortOptions{
		Schema: schema, Budget: j.budget, Key: j.key, Meter: j.meter, Strips: tiling.Strips, HeldBytes: writing.inputBytes(),
		BlockBytes: min(int64(j.workspace)/blocksHeld, sortBlockBytes(sizeOf(in.files))), DictionaryBytes: writing.columnBytes(len(schema.Columns)),
	}
	for _, path := range j.task.Sort.Columns {
		if node := schema.Find(path...); node != nil {
			options.By = append(options.By, node.Column)
		} else {
			options.Strips = nil // The column is kept absent, so it has one value in all these rows.
		}
	}
	var rows merge.Input = in
	if len(options.By) > 0 {
		sorted, err := j.sortRows(ctx, in, options)
		if err != nil {
			return nil, err
		}
		defer sorted.Close()
		rows = sorted
	}
	return j.write(ctx, rows, in.shape, in.encoding, in.used[0].PartitionValues, tiling.Aim, writing)
}

// sortRows reads the files twice: their sort columns, to rank the values, and then everything.
func (j *job) sortRows(ctx context.Context, in *passInput, options merge.SortOptions) (*merge.Sorted, error) {
	rankers, err := j.rank(ctx, in.files, options)
	if err != nil {
		return nil, err
	}
	return merge.Sort(ctx, in, rankers, options)
}

// rank reads only the sort columns, and returns a ranker for each.
func (j *job) rank(ctx context.Context, files []*delta.Add, options merge.SortOptions) ([]*curve.Ranker, error) {
	keys := j.newBinInput(ctx, files, options.HeldBytes)
	defer keys.close()
	keys.only = options.By
	keys.progress = func(int64) {}
	if err := keys.advance(); err != nil {
		return nil, err
	}
	return merge.Rank(ctx, keys, options)
}

package rewrite

import (
	"context"

	"github.com/laketune/laketune/internal/parquet"
)

// The copies of a huge row that are held at once, beside the page that it is read from. The writer has it in its page
// or dictionary, compressed, and in the bounds of the page, the chunk and the file, and it is read back. A sort adds
// its dictionary, and the blocks and frames that the row passes through.
const (
	writtenRowCopies = 8
	sortedRowCopies  = 20
)

// startMeter counts the job's huge pages and rows against the budget. It returns a function that releases their memory.
func (j *job) startMeter(ctx context.Context) (release func()) {
	copies := int64(writtenRowCopies)
	if j.task.Sort != nil {
		copies = sortedRowCopies
	}
	overdraft := j.budget.NewOverdraft()
	spare := int64(j.workspace) / 4
	j.meter = parquet.NewMeter(copies, func(total int64) error { return overdraft.Raise(ctx, total-spare) })
	return overdraft.Release
}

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

type meterKey struct{}

// metered returns a context under which the bin's huge pages and rows are counted against the budget, and a function
// that gives their memory back.
func (j *binJob) metered(ctx context.Context) (context.Context, func()) {
	copies := int64(writtenRowCopies)
	if j.sorting != nil {
		copies = sortedRowCopies
	}
	overdraft := j.Budget.NewOverdraft()
	spare := int64(j.room) / 4
	meter := parquet.NewMeter(copies, func(total int64) error { return overdraft.Raise(ctx, total-spare) })
	return context.WithValue(ctx, meterKey{}, meter), overdraft.Release
}

// meterOf returns the meter of the bin that the context belongs to, or nil.
func meterOf(ctx context.Context) *parquet.Meter {
	meter, _ := ctx.Value(meterKey{}).(*parquet.Meter)
	return meter
}

package memory

import "context"

// Overdraft is the memory that a job takes beyond its reservation, for values of a size that it could not foresee.
// It comes from the unreserved memory if there is any. Otherwise one job at a time may take up to half of the budget,
// for which spools turn to the disk sooner. That job waits for nothing more, so jobs cannot block each other for good.
// An Overdraft is not safe for concurrent use.
type Overdraft struct {
	budget    *Budget
	reserved  int64
	exclusive bool
}

// NewOverdraft returns an empty overdraft, which must be released.
func (b *Budget) NewOverdraft() *Overdraft { return &Overdraft{budget: b} }

// Raise waits until the job may take so many bytes in all.
func (o *Overdraft) Raise(ctx context.Context, bytes int64) error {
	budget, more := o.budget, bytes-o.reserved
	if more <= 0 {
		return nil
	}
	if budget.free.TryAcquire(more) {
		o.reserved = bytes
		return nil
	}
	if !o.exclusive {
		if err := budget.overdrawn.Acquire(ctx, 1); err != nil {
			return err
		}
		o.exclusive = true
	}
	budget.blocks.lend(more + budget.SpoolBytes() - budget.total/Half)
	return nil
}

// Release gives the memory back.
func (o *Overdraft) Release() {
	o.budget.free.Release(o.reserved)
	if o.exclusive {
		o.budget.blocks.lend(0)
		o.budget.overdrawn.Release(1)
	}
	o.reserved, o.exclusive = 0, false
}

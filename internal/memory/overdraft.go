package memory

import "context"

// Overdraft is the memory that a job uses beyond its reservation, for unexpectedly large values. It comes from
// unreserved memory if there is enough. Otherwise one job at a time may use up to half of the budget, and spools spill
// to disk sooner to make room. That job never waits for memory again, so jobs cannot deadlock. An Overdraft is not safe
// for concurrent use.
type Overdraft struct {
	budget    *Budget
	reserved  int64
	exclusive bool
}

// NewOverdraft returns an empty overdraft, which must be released.
func (b *Budget) NewOverdraft() *Overdraft { return &Overdraft{budget: b} }

// Raise waits until the overdraft can grow to the given total.
func (o *Overdraft) Raise(ctx context.Context, bytes int64) error {
	budget := o.budget
	more := bytes - o.reserved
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

// Release returns the memory to the budget.
func (o *Overdraft) Release() {
	o.budget.free.Release(o.reserved)
	if o.exclusive {
		o.budget.blocks.lend(0)
		o.budget.overdrawn.Release(1)
	}
	o.reserved = 0
	o.exclusive = false
}

// Package memory divides one budget among all the work of the process.
package memory

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// The budget that applies when the user names none, and the smallest that works.
const (
	Default = 1 << 30
	Minimum = 128 << 20
)

// Budget gives a third of its bytes to spools and a third to reservations. The rest is left for the table's file list
// and for garbage.
type Budget struct {
	blocks  blockPool
	total   int64
	working int64
	free    *semaphore.Weighted
	// overdrawn is held by the one job whose Overdraft passes what is free.
	overdrawn *semaphore.Weighted
}

// New also makes bytes the process's limit, so a process has one budget.
func New(bytes int64) *Budget {
	SetLimit(bytes)
	return Of(bytes)
}

// Of gives a budget that leaves the process's limit alone.
func Of(bytes int64) *Budget {
	share := bytes / 3
	return &Budget{
		blocks: blockPool{limit: int(share / blockSize)}, total: bytes, working: share,
		free: semaphore.NewWeighted(share), overdrawn: semaphore.NewWeighted(1),
	}
}

// Bytes is the whole budget.
func (b *Budget) Bytes() int64 { return b.total }

// SpoolBytes is how much all spools together hold before they turn to the disk.
func (b *Budget) SpoolBytes() int64 { return int64(b.blocks.limit) * blockSize }

// Reservation is memory set aside for one job, which sizes its buffers to fit.
type Reservation struct {
	Bytes  int64
	budget *Budget
}

// Reserve waits for the bytes wanted, or for all that there are if that is less.
func (b *Budget) Reserve(ctx context.Context, wanted int64) (Reservation, error) {
	granted := min(wanted, b.working)
	return Reservation{granted, b}, b.free.Acquire(ctx, granted)
}

// Release gives the memory back.
func (r Reservation) Release() { r.budget.free.Release(r.Bytes) }

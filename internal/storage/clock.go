package storage

import (
	"context"
	"time"
)

// clockTolerance is the lag that counts as none. A server gives its time in whole seconds, and a file's is coarse too.
const clockTolerance = time.Minute

// Time converts a time by this machine's clock into the store's, if the store's clock is behind. It never returns a
// later time, so nothing expires before both clocks agree that it has.
func Time(store Store, local time.Time) time.Time {
	if lag := store.ClockLag(); lag > clockTolerance {
		return local.Add(-lag)
	}
	return local
}

// ReadClock brings the ClockLag of a file system up to date, by making and removing a hidden file beside a name.
// An object store needs no such probe, since its listings are dated.
func ReadClock(ctx context.Context, store Store, name string) {
	drafter, ok := store.(Drafter)
	if !ok {
		return
	}
	draft, err := drafter.Draft(ctx, name)
	if err == nil { // Otherwise the caller's own write fails too, and says why.
		draft.Release()
	}
}

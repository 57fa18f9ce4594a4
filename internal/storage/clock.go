package storage

import (
	"context"
	"time"
)

// clockTolerance is the largest lag that is ignored. Servers report their time in whole seconds, and file times are
// coarse too.
const clockTolerance = time.Minute

// Time converts a time from this machine's clock to the store's, if the store's clock is behind. It never returns a
// later time, so nothing expires before both clocks agree that it has.
func Time(store Store, local time.Time) time.Time {
	if lag := store.ClockLag(); lag > clockTolerance {
		return local.Add(-lag)
	}
	return local
}

// ReadClock updates the ClockLag of a file system, by creating and removing a hidden file next to name. An object store
// needs no such probe, since its listings carry the server's time.
func ReadClock(ctx context.Context, store Store, name string) {
	drafter, ok := store.(Drafter)
	if !ok {
		return
	}
	draft, err := drafter.Draft(ctx, name)
	if err == nil { // On an error the caller's own write fails too, and reports it.
		draft.Release()
	}
}

// Package parallel runs independent pieces of work side by side, and keeps the error of each.
package parallel

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/bug"
)

// RemoteWorkers is how many remote things are read at once, however few the cores, since each read mostly waits.
const RemoteWorkers = 8

// Cores returns the number of workers for work that keeps the processor busy.
func Cores() int { return runtime.GOMAXPROCS(0) }

// Each calls work for every index below count, at most workers at a time, and returns the error of each call.
// A failure or a panic in one call does not stop the others.
func Each(ctx context.Context, workers, count int, work func(i int) error) []error {
	errs := make([]error, count)
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error {
			defer bug.Catch(&errs[i])
			errs[i] = ctx.Err()
			if errs[i] == nil {
				errs[i] = work(i)
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// Package run carries out the commands: it checks, plans, acts, and reads back what came of it. It prints nothing.
package run

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

// Runner holds what all the work of one process shares.
type Runner struct {
	// Budget bounds the memory of all rewrites together.
	Budget *memory.Budget
	// Progress and Engines may be nil.
	Progress Progress
	Engines  *Engines
	// Policy lies under the options of every call. Its zero value asks for nothing.
	Policy Policy
}

// Progress starts showing a piece of work. Its caller may advance the work from any goroutine, and must finish it.
type Progress func(label string, total int64) (advance func(int64), finish func())

func (r Runner) show(label string, total int64) (advance func(int64), finish func()) {
	if r.Progress == nil {
		return func(int64) {}, func() {}
	}
	return r.Progress(label, total)
}

// Problem is an error in a result. In JSON it is its message.
type Problem struct{ Err error }

// MarshalText gives the message.
func (p *Problem) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Interrupted reports whether the work was cancelled, and there is no more to say.
func (p *Problem) Interrupted() bool {
	return errors.Is(p.Err, context.Canceled) && !errors.Is(p.Err, delta.ErrOutcomeUnknown)
}

func (p *Problem) String() string {
	if p.Interrupted() {
		return "interrupted"
	}
	return web.Redact(p.Err.Error())
}

func problem(err error) *Problem {
	if err == nil {
		return nil
	}
	return &Problem{err}
}

// inParallel calls work for each of count tables and gives each call's error. One bad table never stops the others.
func inParallel(ctx context.Context, count int, work func(i int) error) []error {
	return inParallelBy(ctx, runtime.GOMAXPROCS(0), count, work)
}

// remoteReaders is how many remote tables are read at once, however few the cores: each mostly waits.
const remoteReaders = 8

func readersFor(tables []target.Table) int {
	if slices.ContainsFunc(tables, func(table target.Table) bool { return table.Err == nil && table.Store.Remote() }) {
		return max(remoteReaders, runtime.GOMAXPROCS(0))
	}
	return runtime.GOMAXPROCS(0)
}

func inParallelBy(ctx context.Context, workers, count int, work func(i int) error) []error {
	errs := make([]error, count)
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		group.Go(func() error {
			defer bug.Catch(&errs[i])
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = work(i)
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// Subject names the table that a result is about.
type Subject struct {
	Name     string `json:"name"`
	Location string `json:"location"`
}

func subject(table target.Table) Subject { return Subject{table.Name, table.Location} }

// openFor reads a table that is about to be changed, and refuses it unless the operation is safe there.
func openFor(ctx context.Context, table target.Table, operation delta.Operation) (*delta.Snapshot, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot, checkSafe(table, snapshot, operation)
}

func checkSafe(table target.Table, snapshot *delta.Snapshot, operation delta.Operation) error {
	if err := table.CheckWritable(); err != nil {
		return err
	}
	return cmp.Or(snapshot.CheckSupported(operation), snapshot.CheckNoEmptyCommit())
}

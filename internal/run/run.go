// Package run carries out the commands: it checks, plans, acts, and reads back what came of it. It prints nothing.
package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/maintain/iceberg"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parallel"
	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/web"
)

// Runner holds what all the work of one process shares.
type Runner struct {
	// Budget bounds the memory of all rewrites together.
	Budget *memory.Budget
	// Progress and Engines may be nil.
	Progress progress.Display
	Engines  *Engines
	// Policy lies under the options of every call. Its zero value asks for nothing.
	Policy Policy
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

// NilIfEmpty returns a pointer to text, or nil if it is empty, for a field that is null in JSON when unknown.
func NilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// ReadersFor returns how many of some tables to read at once.
func ReadersFor(tables []target.Table) int {
	if slices.ContainsFunc(tables, func(table target.Table) bool { return table.Err == nil && table.Store.Remote() }) {
		return max(parallel.RemoteWorkers, parallel.Cores())
	}
	return parallel.Cores()
}

// openFor reads a table that is about to be changed, and refuses it unless the operation is safe there.
func openFor(ctx context.Context, table target.Table, operation delta.Operation) (*delta.Snapshot, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	err = checkSafe(table, snapshot, operation)
	if err == nil && operation == delta.OpRewrite {
		err = iceberg.CheckRewrite(ctx, snapshot)
	}
	return snapshot, err
}

func checkSafe(table target.Table, snapshot *delta.Snapshot, operation delta.Operation) error {
	if err := table.CheckWritable(); err != nil {
		return err
	}
	return cmp.Or(snapshot.CheckSupported(operation), snapshot.CheckNoEmptyCommit())
}

// Package bug turns panics into errors, so that a bug triggered by one table does not stop the work on the others. A
// panic can be recovered only in its own goroutine, so all parallel work on a table uses a Group or defers Catch.
package bug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

// ErrPanic is wrapped by every error that came from a panic.
var ErrPanic = errors.New("a bug in laketune")

// Catch, when deferred, stores a panic in err.
func Catch(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%w: %v (at %s)", ErrPanic, fault, origin())
	}
}

// origin returns the file and line that panicked.
func origin() string {
	const aboveCatch = 3
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(aboveCatch, callers[:])])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}

// Call runs work and returns its error, or its panic as an error.
func Call(work func() error) (err error) {
	defer Catch(&err)
	return work()
}

// Group is an errgroup.Group in which a panic is an error. The zero value is ready.
type Group struct {
	own      errgroup.Group
	attached *errgroup.Group // to a context
}

// WithContext returns a Group and a context that is cancelled by the group's first error, or when Wait returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return &Group{attached: group}, ctx
}

func (g *Group) group() *errgroup.Group { return cmp.Or(g.attached, &g.own) }

// SetLimit limits the number of functions that run at once. Go blocks while the limit is reached.
func (g *Group) SetLimit(n int) { g.group().SetLimit(n) }

// Go runs work in a new goroutine.
func (g *Group) Go(work func() error) { g.group().Go(func() error { return Call(work) }) }

// Wait waits for all the work to finish, and returns the first error.
func (g *Group) Wait() error { return g.group().Wait() }

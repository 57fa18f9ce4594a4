// Package bug turns a panic into an error, so that a fault that one table provokes does not end the work on the others.
// A panic can be caught only in its own goroutine, so all parallel work on a table goes through a Group or defers Catch.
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

// ErrPanic marks an error that was a panic.
var ErrPanic = errors.New("a bug in laketune")

// Catch, when deferred, stores a panic in err.
func Catch(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%w: %v (at %s)", ErrPanic, fault, origin())
	}
}

// origin names the line that panicked.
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

// Call gives the error of some work, or its panic.
func Call(work func() error) (err error) {
	defer Catch(&err)
	return work()
}

// Group is an errgroup.Group in which a panic is an error. The zero value is ready.
type Group struct {
	own      errgroup.Group
	attached *errgroup.Group // to a context
}

// WithContext also gives a context that ends with the group's first error, or with Wait.
func WithContext(ctx context.Context) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return &Group{attached: group}, ctx
}

func (g *Group) group() *errgroup.Group { return cmp.Or(g.attached, &g.own) }

// SetLimit makes Go wait while so many pieces of work are running.
func (g *Group) SetLimit(n int) { g.group().SetLimit(n) }

// Go starts a piece of work.
func (g *Group) Go(work func() error) { g.group().Go(func() error { return Call(work) }) }

// Wait gives the first error once all the work has ended.
func (g *Group) Wait() error { return g.group().Wait() }

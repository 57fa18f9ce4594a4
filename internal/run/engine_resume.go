package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/target"
)

// InFlight is a job that has been handed to Fabric. It is stored as JSON.
type InFlight struct {
	Location string         `json:"location"`
	Action   finding.Action `json:"action"`
	VOrder   bool           `json:"vorder"`
	// Version is the table's before the job.
	Version int64         `json:"version"`
	Ticket  fabric.Ticket `json:"ticket"`
}

// noEffect marks the error for a job that an engine completed, and that left the table as ill as it was.
type noEffect struct{ error }

// HadNoEffect reports whether the step's engine reported a success that the table does not bear out.
func (s FixedStep) HadNoEffect() bool { return s.Error != nil && errors.As(s.Error.Err, new(noEffect)) }

// journalled has the Journal told of a job that is about to be handed to Fabric.
func (e *Engines) journalled(ctx context.Context, job engine.Job) (context.Context, error) {
	if e.Journal == nil {
		return ctx, nil
	}
	snapshot, err := job.Table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return e.following(ctx, InFlight{Location: job.Table.Location, Action: job.Action, VOrder: job.VOrder, Version: snapshot.Version}), nil
}

func (e *Engines) following(ctx context.Context, flight InFlight) context.Context {
	return fabric.WithTickets(ctx, func(ticket fabric.Ticket) error {
		flight.Ticket = ticket
		return e.Journal(flight)
	})
}

// Resume waits for a job that an earlier process left in Fabric, and reads from the table what came of it.
// The runner's Engines must have a Journal.
func (r Runner) Resume(ctx context.Context, table target.Table, flight InFlight) FixedStep {
	fixed := FixedStep{Status: Done, Step: plan.Step{
		Table: table.Name, Location: table.Location, Action: flight.Action, Engine: finding.Fabric, VOrder: flight.VOrder,
		Reason: "an earlier run had handed it to Fabric", Checks: []string{}, Handover: plan.Handover{Delegated: true},
	}}
	home, err := table.Lakehouse()
	if err == nil {
		err = home.Client.Resume(r.Engines.following(ctx, flight), flight.Ticket)
	}
	untraced := errors.Is(err, fabric.ErrUntraced)
	if untraced {
		err = nil
	}
	if ctx.Err() == nil { // A job that has failed may have committed a part.
		err = cmp.Or(err, bug.Call(func() error { return fixed.readBack(ctx, table, flight) }))
	}
	switch changed := fixed.After != nil && (fixed.Files > 0 || !fixed.Rewrites() && !untraced); {
	case changed:
		r.Engines.noteChange(table)
	case untraced:
		fixed.Status, fixed.Detail = Skipped, fabric.ErrUntraced.Error()
	case err == nil && fixed.VOrder:
		err = noEffect{errors.New("fabric reported success, but rewrote no file")}
	default:
		fixed.Status = Skipped
	}
	fixed.fail(err)
	return fixed
}

func (s *FixedStep) readBack(ctx context.Context, table target.Table, flight InFlight) error {
	snapshot, err := table.SnapshotAt(ctx, flight.Version)
	work := delegatedRewrite{job: engine.Job{Table: table, Action: flight.Action, VOrder: flight.VOrder}}
	if err == nil {
		work.totals, err = facts.Sum(ctx, snapshot, 0, nil)
	}
	if err != nil {
		return fmt.Errorf("read the table as it was before Fabric's work: %w", err)
	}
	if s.Before = &work.totals; !s.Rewrites() {
		s.After, err = measure(ctx, table)
		return err
	}
	result := OptimizeResult{Rows: new(int64)}
	err = work.confirm(ctx, finding.Fabric, &result)
	s.After, s.Files, s.Bytes = result.After, result.FilesRemoved, result.BytesRemoved
	return err
}

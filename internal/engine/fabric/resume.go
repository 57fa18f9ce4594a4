package fabric

import (
	"context"

	"github.com/laketune/laketune/internal/action"
	api "github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/target"
)

// InFlight is a job that has been handed to Fabric. The service stores it as JSON.
type InFlight struct {
	Location string `json:"location"`
	// Action is the name of the job's kind.
	Action string `json:"action"`
	VOrder bool   `json:"vorder"`
	// Version is the table's version before the job.
	Version int64      `json:"version"`
	Ticket  api.Ticket `json:"ticket"`
}

// journaled returns a context that has the Journal told of a job that is about to start.
func (e *Engine) journaled(ctx context.Context, job action.Job) (context.Context, error) {
	if e.Journal == nil {
		return ctx, nil
	}
	snapshot, err := job.Table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	flight := InFlight{Location: job.Table.Location, Action: job.Kind.Name, VOrder: job.VOrder, Version: snapshot.Version}
	return e.following(ctx, flight), nil
}

func (e *Engine) following(ctx context.Context, flight InFlight) context.Context {
	return api.WithTickets(ctx, func(ticket api.Ticket) error {
		flight.Ticket = ticket
		return e.Journal(flight)
	})
}

// Resume waits for a job that an earlier process started. The engine must have a Journal.
func (e *Engine) Resume(ctx context.Context, table target.Table, flight InFlight) error {
	lakehouse, err := table.Lakehouse()
	if err != nil {
		return err
	}
	return lakehouse.Client.Resume(e.following(ctx, flight), flight.Ticket)
}

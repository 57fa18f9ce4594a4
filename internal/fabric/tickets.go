package fabric

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// ErrUntraced marks work of which Fabric can say nothing: it was never started, or has been forgotten.
var ErrUntraced = errors.New("it is not known whether Fabric did the work")

// Ticket is what it takes for another process to find work in Fabric again. It is stored as JSON.
type Ticket struct {
	Workspace string `json:"workspace"`
	Lakehouse string `json:"lakehouse"`
	// Job is the id of a maintenance job, once Fabric has named it.
	Job string `json:"job,omitempty"`
	// SessionName is set for work in Livy, and Statement once the last statement has been sent.
	SessionName string `json:"session_name,omitempty"`
	Session     string `json:"session,omitempty"`
	Statement   *int   `json:"statement,omitempty"`
	// Over says that nothing is left running.
	Over bool `json:"over,omitempty"`
}

type keeperKey struct{}

// WithTickets has keep told of the ticket of any work that is run under the context: before the work is asked for, and
// whenever more is known. An error from that first call keeps the work from starting.
func WithTickets(ctx context.Context, keep func(Ticket) error) context.Context {
	return context.WithValue(ctx, keeperKey{}, keep)
}

func ticketIn(lakehouse Item) Ticket {
	return Ticket{Workspace: lakehouse.WorkspaceID, Lakehouse: lakehouse.ID}
}

func (t Ticket) item() Item { return Item{ID: t.Lakehouse, WorkspaceID: t.Workspace} }

func (t Ticket) issue(ctx context.Context) error {
	if keep, wanted := ctx.Value(keeperKey{}).(func(Ticket) error); wanted {
		return keep(t)
	}
	return nil
}

// amend ignores a failure, since the ticket as first issued also leads to the work.
func (t Ticket) amend(ctx context.Context) { _ = t.issue(ctx) }

// Resume follows the work of a ticket to its end, as Maintain or RunSQL would have. It starts nothing.
func (c *Client) Resume(ctx context.Context, ticket Ticket) error {
	if ticket.SessionName != "" {
		return c.resumeSession(ctx, ticket)
	}
	if ticket.Job == "" || isGone(c.fabric.get(ctx, ticket.instances()+"/"+ticket.Job, nil)) {
		return c.awaitMaintenance(ctx, ticket)
	}
	return c.followJob(ctx, ticket, &http.Response{})
}

func (t Ticket) instances() string { return t.item().under("items") + "/jobs/instances" }

func isGone(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status == http.StatusNotFound
}

// awaitMaintenance waits for all of a lakehouse's maintenance jobs, since the list does not say which table each is for.
// Any of them may be somebody else's, so none is cancelled.
func (c *Client) awaitMaintenance(ctx context.Context, ticket Ticket) error {
	jobs, err := list[jobInstance](ctx, c, ticket.instances())
	for i := 0; err == nil && i < len(jobs); i++ {
		if job := jobs[i]; job.JobType == "TableMaintenance" && !job.over() {
			_, err = poll(ctx, c.fabric, &http.Response{}, ticket.instances()+"/"+job.ID, (*jobInstance).over)
		}
	}
	if err != nil && !isGone(err) {
		return fmt.Errorf("look for a job that may be running in Fabric: %w", err)
	}
	ticket.Over = true
	ticket.amend(ctx)
	return ErrUntraced
}

// resumeSession only closes a session that had not yet been sent its last statement.
func (c *Client) resumeSession(ctx context.Context, ticket Ticket) error {
	session, err := newLivySession(c.fabric, ticket), ErrUntraced
	if ticket.Statement != nil && !isGone(c.fabric.get(ctx, session.statementPath(*ticket.Statement), nil)) {
		err = session.follow(ctx, &http.Response{}, *ticket.Statement)
	}
	if ticket.Session == "" {
		session.lostName = ticket.SessionName
	}
	return session.finish(ctx, err)
}

package fabric

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// ErrUntraced means that Fabric has no record of the work: it never started, or the record has expired.
var ErrUntraced = errors.New("it is not known whether Fabric did the work")

// Ticket identifies work in Fabric, so that another process can resume waiting for it. It is stored as JSON.
type Ticket struct {
	Workspace string `json:"workspace"`
	Lakehouse string `json:"lakehouse"`
	// Job is the id of a maintenance job, once Fabric has assigned it.
	Job string `json:"job,omitempty"`
	// SessionName is set for work in Livy, and Statement once the last statement has been sent.
	SessionName string `json:"session_name,omitempty"`
	Session     string `json:"session,omitempty"`
	Statement   *int   `json:"statement,omitempty"`
	// Over is set once nothing is left running.
	Over bool `json:"over,omitempty"`
}

type ticketSaverKey struct{}

// WithTickets returns a context under which keep is called with the ticket of any work: once before the work is
// requested, and again whenever the ticket changes. If the first call fails, the work is not started.
func WithTickets(ctx context.Context, keep func(Ticket) error) context.Context {
	return context.WithValue(ctx, ticketSaverKey{}, keep)
}

func ticketIn(lakehouse Item) Ticket {
	return Ticket{Workspace: lakehouse.WorkspaceID, Lakehouse: lakehouse.ID}
}

func (t Ticket) item() Item { return Item{ID: t.Lakehouse, WorkspaceID: t.Workspace} }

func (t Ticket) save(ctx context.Context) error {
	if keep, wanted := ctx.Value(ticketSaverKey{}).(func(Ticket) error); wanted {
		return keep(t)
	}
	return nil
}

// trySave saves an updated ticket. It ignores errors, since the first saved ticket is enough to find the work.
func (t Ticket) trySave(ctx context.Context) { _ = t.save(ctx) }

// Resume waits for a ticket's work to finish, as Maintain or RunSQL would have. It starts no new work.
func (c *Client) Resume(ctx context.Context, ticket Ticket) error {
	if ticket.SessionName != "" {
		return c.resumeSession(ctx, ticket)
	}
	if ticket.Job == "" || isGone(c.fabric.get(ctx, ticket.instances()+"/"+ticket.Job, nil)) {
		return c.awaitMaintenance(ctx, ticket)
	}
	return c.followJob(ctx, ticket, &http.Response{})
}

func (t Ticket) instances() string { return t.item().pathIn("items") + "/jobs/instances" }

func isGone(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status == http.StatusNotFound
}

// awaitMaintenance waits for all of a lakehouse's maintenance jobs, since the list does not show which table each is
// for. It cancels none, because they may be somebody else's.
func (c *Client) awaitMaintenance(ctx context.Context, ticket Ticket) error {
	jobs, err := list[jobInstance](ctx, c, ticket.instances())
	for i := 0; err == nil && i < len(jobs); i++ {
		if job := jobs[i]; job.JobType == "TableMaintenance" && !job.finished() {
			_, err = poll(ctx, c.fabric, &http.Response{}, ticket.instances()+"/"+job.ID, (*jobInstance).finished)
		}
	}
	if err != nil && !isGone(err) {
		return fmt.Errorf("look for a job that may be running in Fabric: %w", err)
	}
	ticket.Over = true
	ticket.trySave(ctx)
	return ErrUntraced
}

// resumeSession waits for a session's last statement, if that was sent, and closes the session.
func (c *Client) resumeSession(ctx context.Context, ticket Ticket) error {
	session := newLivySession(c.fabric, ticket)
	err := ErrUntraced
	if ticket.Statement != nil && !isGone(c.fabric.get(ctx, session.statementPath(*ticket.Statement), nil)) {
		err = session.follow(ctx, &http.Response{}, *ticket.Statement)
	}
	if ticket.Session == "" {
		session.lostName = ticket.SessionName
	}
	return session.finish(ctx, err)
}

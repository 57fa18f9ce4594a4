package fabric

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// RunSQL runs Spark SQL statements in order, in a new Livy session. It always closes the session, which would otherwise
// hold the capacity's cores until it timed out.
func (c *Client) RunSQL(ctx context.Context, lakehouse Item, statements []string) error {
	return c.fabric.retryWhileBusy(ctx, func() error {
		ticket := ticketIn(lakehouse)
		ticket.SessionName = "laketune-" + rand.Text()
		if err := ticket.save(ctx); err != nil {
			return err
		}
		session := newLivySession(c.fabric, ticket)
		err := session.open(ctx)
		for i := 0; err == nil && i < len(statements); i++ {
			err = session.run(ctx, statements[i], i == len(statements)-1)
		}
		return session.finish(ctx, err)
	})
}

type livySession struct {
	service
	ticket Ticket
	// all is the path of the lakehouse's sessions.
	all string
	// lostName is set if the session may exist although its id is unknown.
	lostName string
}

func newLivySession(fabric service, ticket Ticket) *livySession {
	return &livySession{service: fabric, ticket: ticket, all: ticket.item().pathIn("lakehouses") + "/livyapi/versions/2023-12-01/sessions"}
}

func (l *livySession) own() string { return l.all + "/" + url.PathEscape(l.ticket.Session) }

func (l *livySession) statementPath(id int) string {
	return fmt.Sprintf("%s/statements/%d", l.own(), id)
}

type sessionState struct {
	ID, Name, State        string
	LivyInfo               struct{ CurrentState string }
	FabricSessionStateInfo struct{ State, ErrorMessage string }
	ErrorInfo              []Error
}

func (s *sessionState) is(states ...string) bool {
	return slices.ContainsFunc([]string{s.State, s.LivyInfo.CurrentState, s.FabricSessionStateInfo.State}, func(state string) bool {
		return slices.Contains(states, strings.ToLower(state))
	})
}

func (s *sessionState) ended() bool {
	return s.is("dead", "killed", "error", "cancelled", "success", "shutting_down")
}

func (l *livySession) open(ctx context.Context) error {
	name := l.ticket.SessionName
	created := sessionState{}
	started, err := l.start(ctx, l.all, map[string]string{"name": name}, &created)
	if err == nil && created.ID == "" {
		err = fmt.Errorf("%w (the answer names no id)", ErrOutcomeUnknown)
	}
	if errors.Is(err, ErrOutcomeUnknown) {
		l.lostName = name
	}
	if err != nil {
		return fmt.Errorf("start a Livy session: %w", err)
	}
	l.ticket.Session = created.ID
	l.ticket.trySave(ctx)
	state, err := poll(ctx, l.service, started, l.own(), func(s *sessionState) bool { return s.is("idle") || s.ended() })
	if err == nil && state.ended() {
		err = &append(state.ErrorInfo, Error{Message: state.FabricSessionStateInfo.ErrorMessage})[0]
	}
	if err != nil {
		return fmt.Errorf("the Livy session did not start: %w", err)
	}
	return nil
}

type statementState struct {
	ID     int
	State  string
	Output struct{ Status, Ename, Evalue string }
}

func (l *livySession) run(ctx context.Context, statement string, last bool) error {
	var created statementState
	started, err := l.start(ctx, l.own()+"/statements", map[string]string{"code": statement, "kind": "sql"}, &created)
	if err != nil {
		return fmt.Errorf("send a statement to Livy: %w", err)
	}
	if last {
		l.ticket.Statement = &created.ID
		l.ticket.trySave(ctx)
	}
	return l.follow(ctx, started, created.ID)
}

func (l *livySession) follow(ctx context.Context, started *http.Response, statement int) error {
	path := l.statementPath(statement)
	state, err := poll(ctx, l.service, started, path, func(s *statementState) bool {
		return slices.Contains([]string{"available", "error", "cancelled"}, strings.ToLower(s.State))
	})
	switch {
	case ctx.Err() != nil:
		_ = l.cleanUp(ctx, http.MethodPost, path+"/cancel") // Closing the session stops it too.
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("the statement may have run in Livy: %w", err)
	case !strings.EqualFold(state.State, "available") || state.Output.Status != "ok":
		failure := Error{Code: cmp.Or(state.Output.Ename, state.State), Message: state.Output.Evalue}
		return fmt.Errorf("the statement failed in Livy: %s", failure.Error())
	}
	return nil
}

// finish closes the session and returns outcome, or an error that includes it if closing fails.
func (l *livySession) finish(ctx context.Context, outcome error) error {
	if closing := l.close(ctx); closing != nil {
		outcome = cmp.Or(outcome, errors.New("the statements ran"))
		return fmt.Errorf("%s, but the Livy session could not be closed, so stop it in Fabric's Monitor: %s", outcome.Error(), closing.Error())
	}
	l.ticket.Over = true
	l.ticket.trySave(ctx)
	return outcome
}

func (l *livySession) close(ctx context.Context) error {
	if l.lostName != "" {
		ctx, cancel := withGracePeriod(ctx)
		defer cancel()
		if err := l.findLost(ctx); err != nil {
			return err
		}
	}
	if l.ticket.Session == "" {
		return nil
	}
	return l.cleanUp(ctx, http.MethodDelete, l.own())
}

// findLost looks up the session's id by its name. The lakehouse's session list is paginated, and includes ended
// sessions.
func (l *livySession) findLost(ctx context.Context) error {
	for seen := 0; ; {
		var page struct {
			Items                    []sessionState
			TotalCountOfMatchedItems int
		}
		if err := l.get(ctx, fmt.Sprintf("%s?$skip=%d&$count=true", l.all, seen), &page); err != nil {
			return err
		}
		if i := slices.IndexFunc(page.Items, func(s sessionState) bool { return s.Name == l.lostName }); i >= 0 {
			l.ticket.Session = page.Items[i].ID
			return nil
		}
		seen += len(page.Items)
		if len(page.Items) == 0 || seen >= page.TotalCountOfMatchedItems {
			return nil
		}
	}
}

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

// RunSQL runs Spark SQL statements in turn, in a Livy session of their own. It closes the session whatever happens,
// since that would hold the capacity's cores until it timed out.
func (c *Client) RunSQL(ctx context.Context, lakehouse Item, statements []string) error {
	return c.fabric.patiently(ctx, func() error {
		session := livySession{service: c.fabric, all: lakehouse.under("lakehouses") + "/livyapi/versions/2023-12-01/sessions"}
		err := session.open(ctx)
		for i := 0; err == nil && i < len(statements); i++ {
			err = session.run(ctx, statements[i])
		}
		if closing := session.close(ctx); closing != nil {
			outcome := cmp.Or(err, errors.New("the statements ran"))
			return fmt.Errorf("%s, but the Livy session could not be closed, so stop it in Fabric's Monitor: %s", outcome.Error(), closing.Error())
		}
		return err
	})
}

type livySession struct {
	service
	// all is the path of the lakehouse's sessions, and own that of this one, once it is known.
	all, own string
	// lostName is set if the session may exist although its id is unknown.
	lostName string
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
	name, created := "laketune-"+rand.Text(), sessionState{}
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
	l.own = l.all + "/" + url.PathEscape(created.ID)
	state, err := poll(ctx, l.service, started, l.own, func(s *sessionState) bool { return s.is("idle") || s.ended() })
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

func (l *livySession) run(ctx context.Context, statement string) error {
	var created statementState
	started, err := l.start(ctx, l.own+"/statements", map[string]string{"code": statement, "kind": "sql"}, &created)
	if err != nil {
		return fmt.Errorf("send a statement to Livy: %w", err)
	}
	path := fmt.Sprintf("%s/statements/%d", l.own, created.ID)
	state, err := poll(ctx, l.service, started, path, func(s *statementState) bool {
		return slices.Contains([]string{"available", "error", "cancelled"}, strings.ToLower(s.State))
	})
	switch {
	case ctx.Err() != nil:
		_ = l.tidy(ctx, http.MethodPost, path+"/cancel") // Closing the session stops it too.
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("the statement may have run in Livy: %w", err)
	case !strings.EqualFold(state.State, "available") || state.Output.Status != "ok":
		failure := Error{Code: cmp.Or(state.Output.Ename, state.State), Message: state.Output.Evalue}
		return fmt.Errorf("the statement failed in Livy: %s", failure.Error())
	}
	return nil
}

func (l *livySession) close(ctx context.Context) error {
	if l.lostName != "" {
		ctx, cancel := gracefully(ctx)
		defer cancel()
		var listed struct{ Items []sessionState }
		if err := l.get(ctx, l.all, &listed); err != nil {
			return err
		}
		if i := slices.IndexFunc(listed.Items, func(s sessionState) bool { return s.Name == l.lostName }); i >= 0 {
			l.own = l.all + "/" + url.PathEscape(listed.Items[i].ID)
		}
	}
	if l.own == "" {
		return nil
	}
	return l.tidy(ctx, http.MethodDelete, l.own)
}

package fabric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/web"
)

const (
	// busyRetries spans about ten minutes at the default pace.
	busyRetries = 16
	// slowestPace is how many times the first pause a back-off grows to.
	slowestPace = 120
	// slowestPoll keeps the end of a long job from going unnoticed for long.
	slowestPoll = 30
	// lostPolls is how many in a row may fail, each after its own retries, before the work counts as lost.
	lostPolls = 4
)

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err()
}

// patiently repeats an attempt for as long as it is turned away.
func (s service) patiently(ctx context.Context, attempt func() error) error {
	for tries, pause := 0, s.pace; ; tries, pause = tries+1, min(2*pause, slowestPace*s.pace) {
		err := attempt()
		answer, ok := errors.AsType[*Error](err)
		if !ok || !answer.busy() || tries == busyRetries || answer.retryAfter > longestRetryAfter {
			return err
		}
		if err := sleep(ctx, cmp.Or(answer.retryAfter, pause)); err != nil {
			return err
		}
	}
}

// poll reads the state of what a response has started until that is over.
func poll[State any](ctx context.Context, s service, started *http.Response, path string, over func(*State) bool) (*State, error) {
	asked, failures := web.RetryAfter(started.Header), 0
	for pause := s.pace / 4; ; pause = min(2*pause, slowestPoll*s.pace) {
		if err := sleep(ctx, cmp.Or(min(asked, longestRetryAfter), pause)); err != nil {
			return nil, err
		}
		state := new(State)
		switch response, err := s.call(ctx, http.MethodGet, path, nil, state); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && over(state):
			return state, nil
		case err == nil:
			asked, failures = web.RetryAfter(response.Header), 0
		case failures == lostPolls: // The error is not wrapped: a poll that is throttled must not pass for work that was turned away.
			return nil, fmt.Errorf("lost track of it: %s", err.Error())
		default: // Even a 404 can pass, just after the start.
			failures++
			if answer, ok := errors.AsType[*Error](err); ok {
				asked = answer.retryAfter
			}
		}
	}
}

// startedID gives the id of what a response has started.
func startedID(response *http.Response, header string) (string, error) {
	id := response.Header.Get(header)
	if location, err := url.Parse(response.Header.Get("Location")); err == nil && id == "" {
		id = path.Base(location.Path)
	}
	if !onelake.IsID(id) {
		return "", fmt.Errorf("%w (the answer names no id)", ErrOutcomeUnknown)
	}
	return id, nil
}

// operate runs a long-running operation that is harmless to repeat.
func (s service) operate(ctx context.Context, path string, body, reply any) error {
	response, err := s.call(ctx, http.MethodPost, path, body, nil)
	if err != nil {
		return err
	}
	return s.result(ctx, response, reply)
}

// result waits for what a response has started. Reply is nil for an operation that has no result to fetch.
func (s service) result(ctx context.Context, response *http.Response, reply any) error {
	if response.StatusCode != http.StatusAccepted {
		return decode(response, reply)
	}
	id, err := s.await(ctx, response)
	if err != nil || reply == nil {
		return err
	}
	return s.get(ctx, "/operations/"+id+"/result", reply)
}

// await follows the operation that a response has started until it succeeds, and gives its id.
func (s service) await(ctx context.Context, response *http.Response) (string, error) {
	id, err := startedID(response, "x-ms-operation-id")
	if err != nil {
		return "", err
	}
	type operation struct {
		Status string
		Error  Error
	}
	state, err := poll(ctx, s, response, "/operations/"+id, func(o *operation) bool { return o.Status == "Succeeded" || o.Status == "Failed" })
	if err != nil {
		return "", err
	}
	if state.Status == "Failed" {
		return "", &state.Error
	}
	return id, nil
}

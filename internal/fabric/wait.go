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
	// maxBackOffFactor caps the back-off, as a multiple of the initial pause.
	maxBackOffFactor = 120
	// maxPollFactor caps the polling interval in the same way, so that the end of a long job is noticed soon.
	maxPollFactor = 30
	// maxFailedPolls is how many consecutive polls may fail, each after its own retries, before the work counts as
	// lost.
	maxFailedPolls = 4
)

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
	return ctx.Err()
}

// retryWhileBusy calls attempt, and retries with back-off while the service is busy.
func (s service) retryWhileBusy(ctx context.Context, attempt func() error) error {
	for tries, pause := 0, s.pace; ; tries, pause = tries+1, min(2*pause, maxBackOffFactor*s.pace) {
		err := attempt()
		answer, ok := errors.AsType[*Error](err)
		if !ok || !answer.busy() || tries == busyRetries || answer.retryAfter > maxRetryAfter {
			return err
		}
		if err := sleep(ctx, cmp.Or(answer.retryAfter, pause)); err != nil {
			return err
		}
	}
}

// poll fetches the state at path until finished returns true, and returns that state. started is the response that
// began the work.
func poll[State any](ctx context.Context, s service, started *http.Response, path string, finished func(*State) bool) (*State, error) {
	asked := web.RetryAfter(started.Header)
	failures := 0
	for pause := s.pace / 4; ; pause = min(2*pause, maxPollFactor*s.pace) {
		if err := sleep(ctx, cmp.Or(min(asked, maxRetryAfter), pause)); err != nil {
			return nil, err
		}
		state := new(State)
		switch response, err := s.call(ctx, http.MethodGet, path, nil, state); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil && finished(state):
			return state, nil
		case err == nil:
			asked = web.RetryAfter(response.Header)
			failures = 0
		case failures == maxFailedPolls: // Not wrapped, so that a throttled poll is not mistaken for rejected work and retried.
			return nil, fmt.Errorf("lost track of it: %s", err.Error())
		default: // Even a 404 can be temporary just after the start.
			failures++
			if answer, ok := errors.AsType[*Error](err); ok {
				asked = answer.retryAfter
			}
		}
	}
}

// startedID returns the id of the work that a response started, from header or else from Location.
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

// operate runs a long-running operation that is safe to retry.
func (s service) operate(ctx context.Context, path string, body, reply any) error {
	response, err := s.call(ctx, http.MethodPost, path, body, nil)
	if err != nil {
		return err
	}
	return s.result(ctx, response, reply)
}

// result waits for the operation that a response started, and decodes its result into reply. Pass nil if it has no
// result.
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

// await waits for the operation that a response started to succeed, and returns its id.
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

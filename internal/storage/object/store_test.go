package object

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/laketune/laketune/internal/storage"
)

// scripted answers each put with the next of its errors, and with the last for ever.
type scripted struct {
	Bucket
	answers []error
	calls   []time.Time
}

func (s *scripted) Put(context.Context, string, *io.SectionReader, bool) error {
	s.calls = append(s.calls, time.Now())
	return s.answers[min(len(s.calls), len(s.answers))-1]
}

func (s *scripted) commit(ctx context.Context) (storage.Outcome, error) {
	return New(s, Options{Location: func(key string) string { return key }}).PutIfAbsent(ctx, "/0.json", strings.NewReader("x"))
}

func status(code int, retryAfter ...string) error {
	return Answer(&http.Response{StatusCode: code, Header: http.Header{"Retry-After": retryAfter}}, "", "")
}

func TestOutcomesOfAConditionalPut(t *testing.T) {
	broken := io.ErrUnexpectedEOF
	for name, c := range map[string]struct {
		answers []error
		want    storage.Outcome
		calls   int
	}{
		"free":                    {[]error{nil}, storage.Created, 1},
		"taken":                   {[]error{status(412)}, storage.Exists, 1},
		"throttled":               {[]error{status(429), status(503), nil}, storage.Created, 3},
		"answer lost":             {[]error{broken, status(412)}, storage.Exists, 2},
		"denied":                  {[]error{status(403)}, storage.Absent, 1},
		"answer lost, denied":     {[]error{broken, status(403)}, storage.Unknown, 2},
		"failing":                 {[]error{status(500)}, storage.Unknown, maxAttempts},
		"never there":             {[]error{broken}, storage.Unknown, firstContactAttempts},
		"there once and not more": {[]error{status(503), broken}, storage.Unknown, maxAttempts},
	} {
		synctest.Test(t, func(t *testing.T) {
			bucket := &scripted{answers: c.answers}
			got, err := bucket.commit(t.Context())
			if got != c.want || len(bucket.calls) != c.calls || (err == nil) != (got == storage.Created || got == storage.Exists) {
				t.Errorf("%s: %v, %v after %d calls; want %v after %d", name, got, err, len(bucket.calls), c.want, c.calls)
			}
		})
	}
}

func TestPausesGrowAndHeedRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := &scripted{answers: []error{status(429, "7"), status(429, "86400"), status(503)}}
		_, _ = bucket.commit(t.Context())
		var pauses []time.Duration
		for i, call := range bucket.calls[1:] {
			pauses = append(pauses, call.Sub(bucket.calls[i]))
		}
		if pauses[0] != 7*time.Second || pauses[1] != time.Minute || !slices.IsSorted(pauses[2:8]) ||
			pauses[2] > time.Second || pauses[8] < 7*time.Second {
			t.Errorf("the pauses were %v", pauses)
		}
	})
}

func TestAnInterruptionEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		started := time.Now()
		got, err := (&scripted{answers: []error{status(503, "30")}}).commit(ctx)
		if got != storage.Unknown || !errors.Is(err, context.Canceled) || time.Since(started) != time.Second {
			t.Errorf("%v, %v after %v", got, err, time.Since(started))
		}
	})
}

func TestRetryAfterMayBeADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := &scripted{answers: []error{status(503, time.Now().Add(9*time.Second).UTC().Format(http.TimeFormat)), nil}}
		if _, err := bucket.commit(t.Context()); err != nil || bucket.calls[1].Sub(bucket.calls[0]) != 9*time.Second {
			t.Errorf("%v after calls at %v", err, bucket.calls)
		}
	})
}

func TestALengthIsNotBelievedBeforeItsBytesArrive(t *testing.T) {
	_, err := Body{ReadCloser: io.NopCloser(strings.NewReader("short")), Length: 1 << 60}.readAll(nil)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

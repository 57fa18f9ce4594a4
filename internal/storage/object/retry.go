package object

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	// maxAttempts, with the pauses doubling, rides out about half a minute of trouble.
	maxAttempts = 10
	// strangerAttempts is for a store that has never answered, whose address is more likely wrong.
	strangerAttempts = 3
	firstPause       = 100 * time.Millisecond
	longestPause     = 15 * time.Second
	longestRequested = time.Minute
)

// retry repeats a call that was throttled or whose connection broke. Every call on a bucket is safe to repeat.
func (s *store) retry(ctx context.Context, name string, call func(key string) error) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := call(key)
		answer := answerIn(err)
		if err == nil || answer != nil {
			s.answered.Store(true)
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case attempt >= s.attemptsFor(err):
			return describe(s.Location(name), err, attempt)
		}
		pause := min(firstPause<<(attempt-1), longestPause)
		pause = pause/2 + rand.N(pause/2+1)
		if answer != nil {
			pause = max(pause, min(answer.retryAfter, longestRequested))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (s *store) attemptsFor(err error) int {
	switch answer := answerIn(err); {
	case answer != nil && answer.Fault == Passing:
		return maxAttempts
	case answer != nil || !isBroken(err):
		return 1
	case s.answered.Load():
		return maxAttempts
	case isWrongHost(err):
		return 1
	}
	return strangerAttempts
}

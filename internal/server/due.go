package server

import (
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/policy"
)

const (
	day = 24 * time.Hour
	// longestRest bounds how long a table goes unchecked, or unattended after failures. It covers what no log shows,
	// such as a new Direct Lake model, and is just under a week so that a weekly hour is not missed by a moment.
	longestRest = 7*day - 2*time.Hour
	// shortestRest is how long a writer must have paused before a check can take it to have stopped.
	shortestRest = 10 * time.Minute
	// outageRest is how soon a table is checked again if Fabric could not be asked about it.
	outageRest = time.Hour
	// mostDoublings makes the longest back-off 64 runs.
	mostDoublings = 6
)

// nextCheck gives the time from which a check of a table could find something else, although nothing was written.
func nextCheck(now, lastCommit time.Time, profile *facts.Profile) time.Time {
	if counts := profile.FileCounts; len(counts) > 0 && counts[len(counts)-1].Time.After(lastCommit) {
		lastCommit = counts[len(counts)-1].Time // The writer's clock is ahead of the store's.
	}
	due := now.Add(longestRest)
	consider := func(moment time.Time) {
		if moment.After(now) && moment.Before(due) {
			due = moment
		}
	}
	if profile.Writes.All.Recurring || profile.Writes.Changes.Recurring { // Findings and held steps wait for it to stop.
		consider(now.Add(max(now.Sub(lastCommit), shortestRest)))
	}
	// By then all that the log has removed has expired, and a vacuum or a clean-up can take it at once.
	metadata := delta.Metadata{Configuration: profile.Properties}
	files, _ := metadata.DeletedFileRetention() // A table whose retentions do not parse is never cleaned.
	log, _ := metadata.LogRetention()
	consider(lastCommit.Add(max(files, profile.Choices.Retention) + time.Minute))
	consider(lastCommit.Add(max(log, profile.Choices.Retention) + day)) // A log expires by whole days.
	return due
}

// nextAttempt gives the run in which to try a table again: the next after one failure, then the second, the fourth...
func nextAttempt(calendar policy.Calendar, started time.Time, failures int) time.Time {
	next := calendar.NextRun(started)
	for range 1<<min(failures-1, mostDoublings) - 1 {
		later := calendar.NextRun(next)
		if later.Sub(started) > longestRest {
			break
		}
		next = later
	}
	return next
}

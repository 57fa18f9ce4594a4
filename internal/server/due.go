package server

import (
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/policy"
)

const (
	day = 24 * time.Hour
	// maxCheckInterval is the longest that a table goes unchecked, or without a retry after failures. It catches
	// changes that the log does not show, such as a new Direct Lake model. It is just under a week so that a weekly
	// schedule does not narrowly miss it.
	maxCheckInterval = 7*day - 2*time.Hour
	// minCheckInterval is how long a writer must be idle before a check treats it as stopped.
	minCheckInterval = 10 * time.Minute
	// outageRetryDelay is how soon a table is checked again if Fabric's API was unreachable.
	outageRetryDelay = time.Hour
	// maxDoublings caps the back-off at 64 runs.
	maxDoublings = 6
)

// nextCheck returns the earliest time at which a check could give different findings even if nothing is written to the
// table.
func nextCheck(now, lastCommit time.Time, profile *facts.Profile) time.Time {
	if counts := profile.FileCounts; len(counts) > 0 && counts[len(counts)-1].Time.After(lastCommit) {
		lastCommit = counts[len(counts)-1].Time // The writer's clock is ahead of the store's.
	}
	due := now.Add(maxCheckInterval)
	consider := func(moment time.Time) {
		if moment.After(now) && moment.Before(due) {
			due = moment
		}
	}
	if profile.Writes.All.Recurring || profile.Writes.Changes.Recurring { // Findings and held steps may change once the writer stops.
		consider(now.Add(max(now.Sub(lastCommit), minCheckInterval)))
	}
	// After the retention period every removed file has expired, so one vacuum or log clean-up can delete them all.
	metadata := delta.Metadata{Configuration: profile.Properties}
	files, _ := metadata.DeletedFileRetention() // A table whose retentions do not parse is never cleaned.
	log, _ := metadata.LogRetention()
	consider(lastCommit.Add(max(files, profile.Choices.Retention) + time.Minute))
	consider(lastCommit.Add(max(log, profile.Choices.Retention) + day)) // A log expires by whole days.
	return due
}

// nextAttempt returns the scheduled run at which to retry a table, with exponential back-off: the next run after one
// failure, the second after two, the fourth after three, and so on.
func nextAttempt(calendar policy.Calendar, started time.Time, failures int) time.Time {
	next := calendar.NextRun(started)
	for range 1<<min(failures-1, maxDoublings) - 1 {
		later := calendar.NextRun(next)
		if later.Sub(started) > maxCheckInterval {
			break
		}
		next = later
	}
	return next
}

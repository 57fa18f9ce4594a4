package writers

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
)

const (
	// recentWrites and recentPauses are how many of the latest commits show a writer's rhythm.
	recentWrites = 100
	recentPauses = 10

	// Writes that come at least every loopInterval are a stream, whichever engine makes them. The stream has ended
	// after missedBeats of its intervals, and no sooner than shortestSilence.
	loopInterval    = time.Minute
	missedBeats     = 3
	shortestSilence = 2 * time.Second
	// longestConfirmation is how long a commit waits to see whether a quick loop is still running.
	longestConfirmation = 5 * time.Second

	// shortestGap leaves time for a commit to land.
	shortestGap = time.Second
	// leastLateness is how late a writer with short pauses may be before it counts as stopped.
	leastLateness = 5 * time.Second
	// longestWait is how long a finished rewrite waits for a gap.
	longestWait = 10 * time.Minute
)

// history holds the commits that matter to a guard, oldest first.
type history struct {
	// careless holds the commits of a kind that misses conflicts, and writes the other commits that changed rows.
	careless []delta.Commit
	writes   []*delta.Commit
	// sawWrite is set once a write has landed while the guard was watching.
	sawWrite bool
}

func (h *history) add(commits []delta.Commit) {
	for i := range commits {
		switch commit := &commits[i]; {
		case commit.MissesConflicts():
			h.careless = append(h.careless, *commit)
		case commit.DataChange:
			h.writes = append(h.writes, commit)
		}
	}
	h.writes = h.writes[max(0, len(h.writes)-recentWrites):]
}

func (h *history) lastCareless() *delta.Commit { return &h.careless[len(h.careless)-1] }

// stream says whether a writer is running that a conflict would stop.
type stream struct {
	live bool
	// unconfirmedFor, unless zero, is how much longer it takes to tell whether a quick loop has ended.
	unconfirmedFor time.Duration
}

func (h *history) stream(now time.Time) stream {
	// A stream's foreachBatch commits as any other Spark job does.
	bySpark := slices.DeleteFunc(slices.Clone(h.writes), func(commit *delta.Commit) bool {
		return commit.Operation != "STREAMING UPDATE" && !strings.Contains(commit.EngineInfo, "Spark")
	})
	if facts.CadenceOf(bySpark, now).Busy() {
		return stream{live: true}
	}
	cadence := facts.CadenceOf(h.writes, now)
	if !cadence.Active {
		return stream{}
	}
	interval := time.Duration(*cadence.IntervalSeconds * float64(time.Second))
	silence := max(missedBeats*interval, shortestSilence)
	left := silence - now.Sub(*cadence.Last)
	switch {
	case interval > loopInterval || left <= 0:
		return stream{}
	case h.sawWrite || silence > longestConfirmation:
		return stream{live: true}
	default:
		return stream{unconfirmedFor: min(left, silence)}
	}
}

// gap says whether the careless writer is between two runs.
type gap struct {
	open bool
	// closedFor is the longest that it can take for the writer to commit again, or to count as stopped.
	closedFor time.Duration
}

func (g gap) opensSoon() bool { return g.closedFor <= longestWait }

// gapAt takes the writer to be at work if the time since its last commit is near any of its recent pauses: from half
// of the pause, less the time that its work takes, to twice the pause. That also suits a job that commits several
// times in each run, or rests at weekends.
func (h *history) gapAt(now time.Time) gap {
	recent := h.careless[max(0, len(h.careless)-recentPauses-1):]
	found := gap{open: true}
	for i := 1; i < len(recent); i++ {
		idle := max(now.Sub(h.lastCareless().Timestamp), 0)
		pause := max(recent[i].Timestamp.Sub(recent[i-1].Timestamp), 0)
		from, to := (pause-duration(&recent[i]))/2, max(2*pause, pause+leastLateness)
		if from < shortestGap {
			from = 0
		}
		if from <= idle && idle < to {
			found = gap{closedFor: max(found.closedFor, to-idle)}
		}
	}
	return found
}

// duration returns how long a commit's operation took, or zero if its writer does not say.
func duration(commit *delta.Commit) time.Duration {
	millis, _ := strconv.ParseInt(commit.Details().Metrics["execution_time_ms"], 10, 64)
	return time.Duration(millis) * time.Millisecond
}

package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
)

const (
	// slowestCadence parts streams and loops from scheduled jobs, between whose runs there is time to work.
	slowestCadence = 30 * time.Minute
	// patternCommits is how many of the latest mutations show which files the next will touch.
	patternCommits = 5
)

// Busy reports whether another such commit may come at any moment.
func Busy(cadence facts.Cadence) bool {
	return cadence.Active && cadence.IntervalSeconds != nil && *cadence.IntervalSeconds <= slowestCadence.Seconds()
}

// Await holds back a change of properties while the table is being written, since it would fail the writer.
func (s *Step) Await(writes facts.Writes) {
	if len(s.Properties) > 0 && s.Held == "" && Busy(writes.All) {
		s.Held = "a writer is active, and a change of properties would fail it"
	}
}

// Mutations picks the latest run of MERGE, UPDATE and DELETE commits from a history. Both are newest first.
func Mutations(history []delta.Commit) (run []delta.Commit) {
	for _, commit := range history {
		if commit.FilesRemoved == 0 || !slices.Contains([]string{"MERGE", "UPDATE", "DELETE"}, commit.Operation) {
			continue
		}
		if n := len(run); n == patternCommits || n > 0 && run[n-1].Timestamp.Sub(commit.Timestamp) > 2*slowestCadence {
			break
		}
		run = append(run, commit)
	}
	return run
}

// HotZone is the files that the next of some mutations is likely to touch: in each partition that they touched,
// those no older than the oldest that they touched there. The zero value holds no file.
type HotZone struct {
	reason string
	since  map[string]int64
}

// NewHotZone starts with no file in it.
func NewHotZone(latest delta.Commit) HotZone {
	return HotZone{
		since:  map[string]int64{},
		reason: fmt.Sprintf("a recurring %s (last at version %d) is likely to touch them", latest.Operation, latest.Version),
	}
}

// Touched widens the zone to a file of the partition, written at a time in milliseconds.
func (z HotZone) Touched(partition string, written int64) {
	if since, known := z.since[partition]; !known || written < since {
		z.since[partition] = written
	}
}

func (z HotZone) holds(file *delta.Add) bool {
	since, touched := z.since[file.PartitionKey()]
	return touched && file.ModificationTime >= since
}

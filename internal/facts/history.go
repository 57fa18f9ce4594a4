package facts

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/policy"
)

// The recent commits are those since the checkpoint, and as many before it as stay within these bounds.
const (
	RecentCommits   = 100
	maxEarlierBytes = 16 * policy.MiB
)

const (
	day = 24 * time.Hour
	// growthWindow is how far back the present growth is measured.
	growthWindow = 30 * day
	// minRecurrences is how many commits make a rhythm. It has stopped after missedBeats, but not before minPause.
	minRecurrences = 3
	missedBeats    = 3
	minPause       = 10 * time.Minute
)

// History holds the recent commits, oldest first.
type History struct {
	Commits []delta.Commit
	// Writes are the newest RecentCommits of them that changed rows.
	Writes []*delta.Commit
	// Optimizes holds the runs of OPTIMIZE that somebody started, and Vacuums the ends of vacuums.
	Optimizes, Vacuums []*delta.Commit
	// FilesPerDay is the net growth, and AppendedBytesPerDay what appends add. Both are zero unless writes recur.
	FilesPerDay, AppendedBytesPerDay float64
}

// listLog gives nothing for a log without a checkpoint, all of which the snapshot has read and none of which can expire.
func (t *Table) listLog(ctx context.Context) []delta.LogFile {
	if t.Snapshot.Segment.Checkpoint == nil {
		return nil
	}
	log, err := t.Snapshot.Table.ListLog(ctx)
	if err != nil {
		t.note("The log before the checkpoint was left out: %s", err)
	}
	return log
}

// earlierCommits chooses the commits that run without a gap up to the checkpoint.
func earlierCommits(segment delta.Segment, log []delta.LogFile) (chosen []delta.LogFile) {
	var bytes int64
	for _, file := range slices.Backward(log) {
		count := int64(len(chosen))
		if file.Kind != delta.KindCommit || file.Version != segment.Checkpoint.Version-count {
			continue
		}
		if bytes += file.Size; bytes > maxEarlierBytes || segment.Commits+count >= RecentCommits {
			break
		}
		chosen = append(chosen, file)
	}
	slices.Reverse(chosen)
	return chosen
}

func (t *Table) readHistory(ctx context.Context, log []delta.LogFile, removed func(*delta.Remove)) {
	commits, err := t.Snapshot.Recent(ctx, earlierCommits(t.Snapshot.Segment, log), removed)
	if err != nil {
		t.note("The commits before the checkpoint were left out: %s", err)
	}
	history := &t.History
	history.Commits = commits
	for i := range commits {
		t.classify(&commits[i])
	}
	history.Writes = history.Writes[max(0, len(history.Writes)-RecentCommits):]
	changes := slices.DeleteFunc(slices.Clone(history.Writes), func(commit *delta.Commit) bool { return commit.FilesRemoved == 0 })
	t.Writes = Writes{All: CadenceOf(history.Writes, t.Now), Changes: CadenceOf(changes, t.Now)}
}

func (t *Table) classify(commit *delta.Commit) {
	var last **time.Time
	switch history := &t.History; {
	case commit.DataChange:
		history.Writes = append(history.Writes, commit)
	case commit.Operation == "OPTIMIZE" && strings.EqualFold(commit.Details().Parameters["auto"], "true"):
		last = &t.Maintenance.LastAutoCompaction
	case commit.Operation == "OPTIMIZE":
		history.Optimizes, last = append(history.Optimizes, commit), &t.Maintenance.LastOptimize
	case commit.Operation == "VACUUM END" && commit.Details().Parameters["status"] != "FAILED":
		history.Vacuums, last = append(history.Vacuums, commit), &t.Maintenance.LastVacuum
	}
	if last != nil && !commit.Timestamp.IsZero() {
		*last = new(commit.Timestamp)
	}
}

// CadenceOf finds the rhythm of some commits, which are oldest first.
func CadenceOf(commits []*delta.Commit, now time.Time) Cadence {
	cadence := Cadence{Commits: len(commits)}
	var gaps []time.Duration
	var last time.Time
	for _, commit := range commits {
		if commit.Timestamp.IsZero() {
			continue
		}
		if !last.IsZero() {
			gaps = append(gaps, max(commit.Timestamp.Sub(last), 0))
		}
		last = commit.Timestamp
	}
	if !last.IsZero() {
		cadence.Last = &last
	}
	if len(gaps) == 0 {
		return cadence
	}
	slices.Sort(gaps)
	interval := gaps[len(gaps)/2]
	cadence.IntervalSeconds = new(interval.Seconds())
	// The longest gap keeps a job that rests at night or at the weekend from seeming to have stopped.
	pause, beats := now.Sub(last), max(missedBeats*interval, minPause)
	cadence.Recurring = len(gaps)+1 >= minRecurrences && pause <= max(beats, gaps[len(gaps)-1])
	cadence.Active = cadence.Recurring && interval <= time.Hour && pause <= beats
	return cadence
}

// traceGrowth works back from the present number of files.
func (t *Table) traceGrowth() {
	counts := make([]FileCount, 0, len(t.History.Commits))
	files, version := t.Files, t.Version
	var start FileCount
	var appended, appendedSinceStart int64
	for i := len(t.History.Commits) - 1; i >= 0 && t.History.Commits[i].Version == version; i, version = i-1, version-1 {
		commit := &t.History.Commits[i]
		if !commit.Timestamp.IsZero() {
			counts = append(counts, FileCount{version, commit.Timestamp, files})
			if files > 0 && t.Now.Sub(commit.Timestamp) <= growthWindow { // The first load is not growth.
				start, appendedSinceStart = counts[len(counts)-1], appended
			}
		}
		if commit.DataChange || commit.FilesRemoved > 0 { // Otherwise it only restated files.
			files = max(0, files-int64(commit.FilesAdded-commit.FilesRemoved))
		}
		if commit.DataChange && commit.FilesRemoved == 0 {
			appended += commit.BytesAdded
		}
	}
	if span := t.Now.Sub(start.Time); t.Writes.All.Recurring && span >= time.Hour && span <= growthWindow {
		days := span.Hours() / 24
		t.History.FilesPerDay, t.History.AppendedBytesPerDay = float64(t.Files-start.Files)/days, float64(appendedSinceStart)/days
	}
	slices.Reverse(counts)
	t.FileCounts = make([]FileCount, min(len(counts), MaxFileCounts))
	for i := range t.FileCounts {
		t.FileCounts[i] = counts[i*(len(counts)-1)/max(len(t.FileCounts)-1, 1)]
	}
}

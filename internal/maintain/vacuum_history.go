package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
)

// slowClock is how much later than its writer the store must date a commit for that writer's clock to count as wrong.
const slowClock = time.Hour

// listLog notes the store's time for each commit, once.
func (p *vacuumPlanner) listLog(ctx context.Context) error {
	if p.stored != nil {
		return nil
	}
	log, err := p.snapshot.Table.ListLog(ctx)
	if err != nil {
		return err
	}
	p.stored, p.recent = map[int64]time.Time{}, delta.CommitsSince(log, p.cutoff)
	for _, file := range log {
		if file.Kind == delta.KindCommit {
			p.stored[file.Version] = cmp.Or(file.Modified, p.now)
		}
	}
	for _, file := range p.recent {
		p.named.recent[file.Version] = true
	}
	return nil
}

// readHistory reads every commit that remains.
func (p *vacuumPlanner) readHistory(ctx context.Context) error {
	if err := p.listLog(ctx); err != nil {
		return err
	}
	past, err := p.named.readPast(ctx, p.snapshot.Version)
	if err != nil {
		return fmt.Errorf("nothing was deleted: %w", err)
	}
	p.past = &past
	return nil
}

// dateRemovals reads the commits that may show some listed files to have left the table within retention after all.
// A checkpoint keeps only the writer's time for a removal, and then drops it by that time.
func (p *vacuumPlanner) dateRemovals(ctx context.Context, unneeded []listedFile) error {
	if p.past != nil || len(unneeded) == 0 {
		return nil
	}
	if err := p.listLog(ctx); err != nil {
		return err
	}
	hasOrphans := slices.ContainsFunc(unneeded, func(file listedFile) bool { return file.standing != expired })
	if hasOrphans || len(p.recent) == len(p.stored) {
		return p.readHistory(ctx)
	}
	return p.snapshot.Table.VisitRemoves(ctx, p.recent, p.named.noteRecentlyRemoved)
}

// hasLostTheStoresTime reports whether commits within retention may be gone, while those that remain show a writer
// with a slow clock. Nothing then says when a file really left the table.
func (p *vacuumPlanner) hasLostTheStoresTime() bool {
	if p.past == nil || p.historyReaches(p.cutoff) {
		return false
	}
	return p.named.backdated || slices.ContainsFunc(p.past.Commits, func(commit delta.Commit) bool {
		return p.stored[commit.Version].Sub(commit.Timestamp) > slowClock
	})
}

// unbrokenHistory is the commits that run without a gap up to the latest.
func (p *vacuumPlanner) unbrokenHistory() []delta.Commit {
	commits := p.past.Commits
	first := max(len(commits)-1, 0)
	for first > 0 && commits[first-1].Version == commits[first].Version-1 {
		first--
	}
	return commits[first:]
}

// historyReaches reports whether every removal since a moment is in a commit that remains.
func (p *vacuumPlanner) historyReaches(moment time.Time) bool {
	commits := p.unbrokenHistory()
	if len(commits) == 0 {
		return false
	}
	first := commits[0]
	return first.Version == 0 || !first.Timestamp.After(moment) && !p.stored[first.Version].After(moment)
}

// historyIsVacuumed reports whether a completed vacuum has dealt with whatever the commits that are gone removed.
func (p *vacuumPlanner) historyIsVacuumed() bool {
	var started, covered time.Time
	for _, commit := range p.unbrokenHistory() {
		switch commit.Operation {
		case operationStart:
			parameters := commit.Details().Parameters
			millis, err := strconv.ParseInt(cmp.Or(parameters["specifiedRetentionMillis"], parameters["defaultRetentionMillis"]), 10, 64)
			if started = (time.Time{}); err == nil && parameters[partialParameter] == "" {
				started = time.UnixMilli(commit.Timestamp.UnixMilli() - millis)
			}
		case operationEnd:
			if commit.Details().Parameters["status"] == "COMPLETED" && started.After(covered) {
				covered = started
			}
		}
	}
	return p.historyReaches(covered)
}

// checkOrphansCanBeDated refuses to promise a retention for which neither the checkpoint nor the commits can vouch.
func (p *vacuumPlanner) checkOrphansCanBeDated(ctx context.Context) error {
	if p.Orphans.Files == 0 || p.historyReaches(p.cutoff) {
		return nil
	}
	// Raising the retention brings back no tombstone that a checkpoint has dropped.
	remembered, err := p.past.ShortestFileRetention(ctx)
	if remembered = min(remembered, p.ownRetention); err != nil || p.retention <= remembered {
		return err
	}
	return refusal.New("the log remembers removed files for only %s, so it cannot show that %d files which it no longer names "+
		"left the table more than %s ago: use --retain %s, with --unsafe-short-retention if that is under 7 days or the table's own",
		hours(remembered), p.Orphans.Files, hours(p.retention), hours(remembered))
}

// checkNoCommitIsLost refuses to delete orphans from a log that was once longer, as in a copy that is under way.
// They may be the files of the commits that it lacks.
func (p *vacuumPlanner) checkNoCommitIsLost(ctx context.Context) error {
	if p.Orphans.Files == 0 {
		return nil
	}
	hinted, err := p.snapshot.DanglingHint(ctx)
	if err != nil || hinted == nil || *hinted <= p.snapshot.Version {
		return err
	}
	return refusal.New("_last_checkpoint names version %d but the log ends at %d, so the files that it does not name may belong to "+
		"lost commits: restore those, or run checkpoint to accept the log as it is", *hinted, p.snapshot.Version)
}

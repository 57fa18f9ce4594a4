package delta

import (
	"context"
	"time"
)

// CommitsSince returns the commits in a listing whose store timestamp is at or after the given time, or unknown. It
// ignores the timestamps inside the commits, which come from their writers' clocks.
func CommitsSince(log []LogFile, moment time.Time) (commits []LogFile) {
	for _, file := range log {
		if file.Kind == KindCommit && (file.Modified.IsZero() || !file.Modified.Before(moment)) {
			commits = append(commits, file)
		}
	}
	return commits
}

// VisitRemoves reads some commits and visits their removes, one at a time.
func (t Table) VisitRemoves(ctx context.Context, commits []LogFile, visit func(*Remove) error) error {
	_, err := t.readCommits(ctx, commits, func(found *actions) error {
		for i := range found.files {
			if !found.files[i].removed {
				continue
			}
			if err := visit(&found.files[i].Remove); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

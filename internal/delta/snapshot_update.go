package delta

import (
	"context"
	"slices"
	"sync/atomic"
)

// Update returns the table's latest version, reading only the commits that are newer than this snapshot. It reads the
// log from scratch if there is a newer checkpoint, or if the log does not continue from this snapshot. s is not
// modified.
func (s *Snapshot) Update(ctx context.Context) (*Snapshot, error) {
	log, err := s.Table.listLogFrom(ctx, s.Version)
	if err != nil {
		return nil, err
	}
	latest := latestVersion(log)
	commits, gap := commitsBetween(log, s.Version+1, latest)
	continues, err := s.isContinuedBy(ctx, log)
	if err != nil || gap != nil || !continues {
		return s.Table.Snapshot(ctx)
	}
	if latest == s.Version {
		return s, nil
	}
	tail, err := s.Table.readAll(ctx, commits, newAllowance(snapshotAllowance))
	if err != nil {
		return nil, err
	}
	updated := &Snapshot{
		Table: s.Table, Version: latest, Segment: s.Segment, loaded: s.loaded,
		mismatches: &mismatchCache{}, removedFileReappears: &atomic.Bool{},
	}
	updated.Segment.Commits += latest - s.Version
	updated.removedFileReappears.Store(s.removedFileReappears.Load())
	for _, found := range s.replayed {
		copied := *found
		copied.files = slices.Clone(found.files)
		copied.superseded = slices.Clone(found.superseded)
		updated.replayed = append(updated.replayed, &copied)
	}
	updated.replayed = append(updated.replayed, tail...)
	if err := updated.reconcile(); err != nil {
		return nil, err
	}
	return updated, nil
}

// isContinuedBy reports whether a listing from the snapshot's version on has its last commit, and no newer checkpoint.
func (s *Snapshot) isContinuedBy(ctx context.Context, log []LogFile) (bool, error) {
	if len(s.replayed) == 0 || len(s.EmptyCommits()) > 0 { // An empty commit may have been filled since.
		return false, nil
	}
	last := s.replayed[len(s.replayed)-1]
	if last.file.Kind != KindCommit || len(filesOfKind(log, KindCheckpoint)) > 0 {
		return false, nil
	}
	return s.Table.stillHas(ctx, log, last)
}

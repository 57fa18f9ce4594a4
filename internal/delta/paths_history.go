package delta

import (
	"context"
	"slices"
	"strconv"
)

// traceMismatches finds the commit behind each mismatch, and leaves out those that a RESTORE has undone. A RESTORE
// cannot take back a remove that matched nothing, but it does say that the file is meant to be live.
// If the commits cannot be read, the mismatches stand as they are.
func (s *Snapshot) traceMismatches(ctx context.Context, mismatches []PathMismatch) []PathMismatch {
	if len(mismatches) == 0 {
		return nil
	}
	added, removed := map[string][]int64{}, map[string][]int64{}
	paths := map[string]bool{}
	for _, mismatch := range mismatches {
		paths[mismatch.Live] = true
		paths[mismatch.Other] = true
	}
	note := func(versions map[string][]int64, version int64, path string) error {
		if paths[path] && version <= s.Version {
			versions[path] = append(versions[path], version)
		}
		return nil
	}
	past, err := s.Table.ReadPast(ctx,
		func(version int64, file *Add) error { return note(added, version, file.Path) },
		func(version int64, file *Remove) error { return note(removed, version, file.Path) })
	if err != nil {
		return mismatches
	}
	restores := slices.DeleteFunc(past.Commits, func(commit Commit) bool { return commit.Operation != "RESTORE" || commit.Version > s.Version })
	isUndone := func(version int64) bool {
		return slices.ContainsFunc(restores, func(restore Commit) bool { return restore.undoes(version) })
	}
	var standing []PathMismatch
	for _, mismatch := range mismatches {
		live, other := added[mismatch.Live], added[mismatch.Other]
		switch removals := removed[mismatch.Other]; {
		case mismatch.OtherIsLive && len(live) > 0 && len(other) > 0:
			mismatch.Version = max(slices.Min(live), slices.Min(other))
		case !mismatch.OtherIsLive && len(removals) > 0:
			removals = slices.DeleteFunc(slices.Clone(removals), isUndone)
			if len(removals) == 0 {
				continue
			}
			mismatch.Version = slices.Min(removals)
		}
		standing = append(standing, mismatch)
	}
	return standing
}

// undoes reports whether a RESTORE went back past a version. One that names a time is assumed to have.
func (c *Commit) undoes(version int64) bool {
	target, err := strconv.ParseInt(c.Details().Parameters["version"], 10, 64)
	return c.Version > version && (err != nil || target < version)
}

package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/storage"
)

// ByDeltaRS reports whether delta-rs wrote the commit, as it does for Polars, pandas and Python notebooks.
func (c *Commit) ByDeltaRS() bool { return strings.HasPrefix(c.EngineInfo, "delta-rs") }

// MissesConflicts reports whether the commit is an operation that delta-rs commits even if a rewrite has replaced the
// files that it read: an overwrite or a delete of the whole table, or a compaction. Both sets of rows are then live.
// delta-rs does detect the conflict in MERGE and in operations that have a predicate.
func (c *Commit) MissesConflicts() bool {
	if !c.ByDeltaRS() || c.Version == 0 {
		return false
	}
	switch c.Operation {
	case "OPTIMIZE":
		return true
	case "DELETE":
		return c.Details().Parameters["predicate"] == ""
	default:
		return c.isOverwrite()
	}
}

const (
	// SampleCommits takes the latest commits, and the largest of the others.
	latestSampled  = 100
	largestSampled = 32
	// Of a commit above wholeCommitBytes, only commitEndBytes at each end are read.
	wholeCommitBytes = 256 << 10
	commitEndBytes   = 16 << 10
)

// SampleCommits returns enough commits to tell who writes the table and how, oldest first: all since the checkpoint,
// the latest hundred, and the largest of the rest. Overwrites and compactions name many files, so they are among the
// largest even if a stream has committed thousands of times since. Only the commitInfo of a commit is reliable.
func (s *Snapshot) SampleCommits(ctx context.Context) ([]Commit, error) {
	if s.Segment.Checkpoint == nil {
		return slices.Clone(s.Commits), nil
	}
	log, err := s.Table.ListLog(ctx)
	if err != nil {
		return nil, err
	}
	isAfterCheckpoint := func(file LogFile) bool { return file.Version > s.Segment.Checkpoint.Version }
	files := slices.DeleteFunc(filesOfKind(log, KindCommit), isAfterCheckpoint)
	latest := min(len(files), max(0, latestSampled-len(s.Commits)))
	older := files[:len(files)-latest]
	slices.SortFunc(older, func(a, b LogFile) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Version, b.Version)) })
	files = files[max(0, len(older)-largestSampled):]
	slices.SortFunc(files, func(a, b LogFile) int { return cmp.Compare(a.Version, b.Version) })
	commits, err := s.Table.readCommitInfos(ctx, files)
	return append(commits, s.Commits...), err
}

// CommitsAfter returns the commits that follow a version, oldest first. Only their commitInfo is reliable.
func (t Table) CommitsAfter(ctx context.Context, version int64) ([]Commit, error) {
	log, err := t.listLogFrom(ctx, version+1)
	if err != nil {
		return nil, err
	}
	return t.readCommitInfos(ctx, filesOfKind(log, KindCommit))
}

func (t Table) readCommitInfos(ctx context.Context, files []LogFile) ([]Commit, error) {
	commits := make([]Commit, len(files))
	group, ctx := bug.WithContext(ctx)
	group.SetLimit(t.Parallelism())
	for i, file := range files {
		group.Go(func() error {
			content, err := t.readCommitEnds(ctx, file)
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // A log clean-up may be under way.
				return err
			}
			// A damaged commit that a checkpoint covers stops no reader, and tells nothing about its writer.
			if found, err := new(actionParser).parse(content, false); err == nil {
				commits[i] = found.commit
			}
			commits[i].Version = file.Version
			return nil
		})
	}
	return commits, group.Wait()
}

// readCommitEnds returns a small commit whole, and the lines of a large one that may hold its commitInfo.
func (t Table) readCommitEnds(ctx context.Context, file LogFile) ([]byte, error) {
	if file.Size <= wholeCommitBytes {
		content, _, err := t.readLogFile(ctx, file, nil)
		return content, err
	}
	if content := t.cachedCommit(file); content != nil {
		return readEndLines(bytes.NewReader(content), file.Size)
	}
	opened, err := t.Store.Open(ctx, t.LogName(file.Name))
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return readEndLines(opened, file.Size)
}

// readEndLines returns the first lines of a large commit and, unless they start with the commitInfo, its last lines too.
// Spark writes the commitInfo first, and older releases of delta-rs write it last.
func readEndLines(commit io.ReaderAt, size int64) ([]byte, error) {
	start := make([]byte, commitEndBytes)
	if _, err := io.ReadFull(io.NewSectionReader(commit, 0, commitEndBytes), start); err != nil {
		return nil, err
	}
	firstLines := start[:bytes.LastIndexByte(start, '\n')+1]
	if bytes.HasPrefix(firstLines, []byte(`{"commitInfo"`)) {
		return firstLines, nil
	}
	end := make([]byte, commitEndBytes)
	if _, err := io.ReadFull(io.NewSectionReader(commit, size-commitEndBytes, commitEndBytes), end); err != nil {
		return nil, err
	}
	_, lastLines, _ := bytes.Cut(end, []byte("\n"))
	return append(firstLines, lastLines...), nil
}

// CommitTimes returns the store's time for each commit from a version on.
func (t Table) CommitTimes(ctx context.Context, from int64) (map[int64]time.Time, error) {
	log, err := t.listLog(ctx, storage.ListOptions{After: versionPrefix(from)})
	times := map[int64]time.Time{}
	for _, file := range filesOfKind(log, KindCommit) {
		times[file.Version] = file.Modified
	}
	return times, err
}

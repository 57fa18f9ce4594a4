package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// confirmedCommits is how far back a commit may still be overwritten by a writer that was slow to put its own.
const confirmedCommits = 10

func errOverwritten(version int64) error {
	return fmt.Errorf("%w: it overwrote version %d, as Spark's default log stores for local disks and S3 can", ErrConflict, version)
}

// confirmOwnCommits returns a conflict unless laketune's commits among the snapshot's latest are still in the log.
// A writer without an atomic put can replace a commit that it did not see. That alone loses only laketune's work, but
// a rewrite or a checkpoint that built on the lost commit would double rows, or drop those of the other writer.
func (s *Snapshot) confirmOwnCommits(ctx context.Context) error {
	for _, found := range s.replayed[max(0, len(s.replayed)-confirmedCommits):] {
		if found.file.Kind != KindCommit || found.commit.EngineInfo != EngineInfo {
			continue
		}
		stored, err := s.Table.readFingerprint(ctx, found.file, found.size)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%w: version %d is no longer in the log", ErrConflict, found.file.Version)
		case err != nil:
			return fmt.Errorf("read the log: %w", err)
		case stored != found.fingerprint:
			return errOverwritten(found.file.Version)
		}
	}
	return nil
}

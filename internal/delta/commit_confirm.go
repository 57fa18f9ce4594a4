package delta

import (
	"context"
	"fmt"
	"slices"
)

// confirmedCommits is how many of the latest commits a slow writer might still overwrite.
const confirmedCommits = 10

func errOverwritten(version int64) error {
	return fmt.Errorf("%w: it removed or overwrote version %d, as Spark's default log stores for local disks and S3 can", ErrConflict, version)
}

// confirmOwnCommits returns a conflict unless laketune's commits among the snapshot's latest are still in the log. A
// writer without an atomic put can replace a commit that it did not see. That alone loses only laketune's work, but a
// rewrite or a checkpoint based on the lost commit would duplicate rows, or drop the other writer's.
func (s *Snapshot) confirmOwnCommits(ctx context.Context) error {
	own := slices.DeleteFunc(slices.Clone(s.replayed[max(0, len(s.replayed)-confirmedCommits):]), func(found *actions) bool {
		return found.file.Kind != KindCommit || found.commit.EngineInfo != EngineInfo
	})
	if len(own) == 0 {
		return nil
	}
	log, err := s.Table.listLogFrom(ctx, own[0].file.Version)
	if err != nil {
		return err
	}
	for _, commit := range own {
		same, err := s.Table.stillHas(ctx, log, commit)
		if err != nil {
			return err
		}
		if !same {
			return errOverwritten(commit.file.Version)
		}
	}
	return nil
}

// stillHas reports whether a commit that was read earlier is in the listing and unchanged.
func (t Table) stillHas(ctx context.Context, log []LogFile, commit *actions) (bool, error) {
	at := slices.IndexFunc(log, func(file LogFile) bool { return file.Name == commit.file.Name })
	if at < 0 {
		return false, nil
	}
	stored, err := t.readFingerprint(ctx, log[at], commit.size)
	if err != nil {
		return false, fmt.Errorf("read the log: %w", err)
	}
	return stored == commit.fingerprint, nil
}

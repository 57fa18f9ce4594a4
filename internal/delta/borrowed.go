package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/storage"
)

// Neighbour is a shallow clone, or a location that may hold one.
type Neighbour struct {
	Location string
	// Borrowed holds the files of other tables that the clone needs. It is nil if Err is set.
	Borrowed *PathSet
	Err      error
	// OutOfSight is true if this identity may not read the location, or it is behind a broken link, and nothing shows
	// that it is a table of the lakehouse.
	OutOfSight bool
}

// BorrowedFiles returns the data files and deletion vectors outside its own folder that a table needs, as a shallow
// clone does: those that are live, and those removed within its retention, which counts as no less than minRetention.
//
// Only a table whose log shows such a path is replayed. The first commit cannot decide that, since it may be gone, and
// since a clone can replace an existing table. If the replay fails, every such path that can be made out counts.
func (t Table) BorrowedFiles(ctx context.Context, minRetention time.Duration) (*PathSet, error) {
	log, err := t.listLogFrom(ctx, 0)
	if err != nil {
		return nil, err
	}
	if latestVersion(log) < 0 {
		return nil, t.notATable()
	}
	mentioned := &outsidePaths{table: t}
	if err := mentioned.skim(ctx, log); err != nil {
		return nil, err
	}
	if mentioned.paths.IsEmpty() {
		return &mentioned.paths, nil
	}
	needed := &outsidePaths{table: t}
	if needed.replay(ctx, minRetention) != nil {
		return &mentioned.paths, ctx.Err()
	}
	return &needed.paths, nil
}

// outsidePaths collects the paths in a log that may lead out of the table's folder.
type outsidePaths struct {
	table Table
	mu    sync.Mutex
	paths PathSet
}

func (o *outsidePaths) note(file *Add) error {
	o.notePath(file.Path)
	if file.DeletionVector != nil {
		vectorPath, _ := file.DeletionVector.Path() // No reader can follow an invalid path.
		o.notePath(vectorPath)
	}
	return nil
}

func (o *outsidePaths) noteRemoved(file *Remove) error { return o.note(&file.Add) }

func (o *outsidePaths) notePath(logPath string) {
	if isAbsolute(logPath) || strings.Contains(logPath, "../") {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.paths.addFrom(o.table, logPath)
	}
}

// skim records the paths in the newest readable checkpoint and in the commits after it, live or not. It reads no
// statistics and does not depend on the protocol or the schema.
func (o *outsidePaths) skim(ctx context.Context, log []LogFile) error {
	latest, first := latestVersion(log), int64(0)
	var damage error
	for _, checkpoint := range completeCheckpoints(log, latest) {
		err := o.skimCheckpoint(ctx, checkpoint)
		if err == nil {
			first = checkpoint.Version + 1
			break
		}
		if !errors.Is(err, errEmptyCheckpoint) {
			damage = cmp.Or(damage, err)
		}
	}
	commits, err := commitsBetween(log, first, latest)
	if err != nil && damage != nil {
		return damage
	}
	if err != nil { // No reader can use the missing commits either.
		commits = slices.DeleteFunc(filesOfKind(log, KindCommit), func(file LogFile) bool { return file.Version < first })
	}
	group, ctx := bug.WithContext(ctx)
	readers := o.table.readersFor(commits)
	for reader := range readers {
		group.Go(func() error {
			var buffer []byte
			for i := reader; i < len(commits); i += readers {
				content, cached, err := o.table.readLogFile(ctx, commits[i], buffer)
				if err != nil {
					return fmt.Errorf("read the log: %w", err)
				}
				if !cached {
					buffer = content
				}
				o.skimCommit(content)
			}
			return nil
		})
	}
	return group.Wait()
}

func (o *outsidePaths) skimCheckpoint(ctx context.Context, checkpoint *Checkpoint) error {
	bare := &Snapshot{Table: o.table}
	if err := bare.loadCheckpoint(ctx, checkpoint, newAllowance(wholeFileLimit)); err != nil {
		return err
	}
	return bare.Scan(ctx, WithPath, o.note, o.noteRemoved)
}

// mayLeadOutside reports whether JSON text may contain an absolute path or one with "../". Unless it is escaped, such a
// path has a slash at the start of the string or after a scheme or dots.
func mayLeadOutside(text []byte) bool {
	for rest := text; ; {
		slash := bytes.IndexByte(rest, '/')
		if slash < 0 {
			return bytes.Contains(text, []byte(`u002`)) || bytes.Contains(text, []byte(`u003`))
		}
		if slash > 0 && strings.IndexByte(`":.\`, rest[slash-1]) >= 0 {
			return true
		}
		rest = rest[slash+1:]
	}
}

// skimCommit records the outside paths in a commit, parsing it only if it may have any. If the commit is damaged, it
// uses the lines that are intact.
func (o *outsidePaths) skimCommit(content []byte) {
	if !mayLeadOutside(content) || o.skimActions(content) {
		return
	}
	for line := range bytes.Lines(content) {
		o.skimActions(line)
	}
}

// skimActions records the outside paths in some JSON actions, and reports whether they could be parsed.
func (o *outsidePaths) skimActions(text []byte) bool {
	found, err := new(actionParser).parse(text, false)
	if err != nil {
		return false
	}
	for i := range found.files {
		_ = o.note(&found.files[i].Add)
	}
	return true
}

// replay records the paths that any version within retention needs.
func (o *outsidePaths) replay(ctx context.Context, minRetention time.Duration) error {
	now := time.Now()
	snapshot, err := o.table.Snapshot(ctx)
	if err != nil {
		return err
	}
	retention, err := snapshot.Metadata.DeletedFileRetention()
	if err != nil {
		return err
	}
	cutoff := storage.Time(o.table.Store, now).Add(-max(retention, minRetention))
	err = snapshot.Scan(ctx, WithPath, o.note, func(file *Remove) error {
		if file.DeletionTimestamp != 0 && file.DeletionTimestamp < cutoff.UnixMilli() {
			return nil
		}
		return o.noteRemoved(file)
	})
	if err != nil {
		return err
	}
	log, err := o.table.ListLog(ctx)
	if err != nil {
		return err
	}
	return o.table.VisitRemoves(ctx, CommitsSince(log, cutoff), o.noteRemoved)
}

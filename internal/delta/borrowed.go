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

// Neighbour is a shallow clone, or a place where there may be one.
type Neighbour struct {
	Location string
	// Borrowed holds the files of other tables that the clone needs. It is nil if Err says why the place was not read.
	Borrowed *PathSet
	Err      error
	// OutOfSight says that the place is closed to this identity, or lies behind a broken link, and nothing shows it to
	// be a table of the lakehouse.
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
		vectorPath, _ := file.DeletionVector.Path() // One that makes no sense leads no reader to a file.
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

// skim notes the paths in the newest checkpoint that can be read and in the commits after it, live or not.
// It reads no statistics, and depends on no protocol or schema.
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
	if err != nil { // What is gone is gone for every reader.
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

// mayLeadOutside is false only for JSON in which no string is an absolute path or leads upwards. Such a path has a slash
// that starts the string or follows a scheme or dots, unless it is written with escapes.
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

// skimCommit parses only a commit that may hold such a path, and of a damaged one the lines that are whole.
func (o *outsidePaths) skimCommit(content []byte) {
	if !mayLeadOutside(content) || o.skimActions(content) {
		return
	}
	for line := range bytes.Lines(content) {
		o.skimActions(line)
	}
}

// skimActions reports whether the text could be parsed.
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

// replay notes the paths that a version within retention needs.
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

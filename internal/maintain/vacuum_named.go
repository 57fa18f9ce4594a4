package maintain

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
)

// fileStatus is a file's status in the log. Several actions can share a deletion vector file, and then the highest status
// applies.
type fileStatus uint8

const (
	unnamed  fileStatus = iota
	undated             // removed at a time that the log does not record
	expired             // removed before the cutoff
	retained            // removed since
	live
	liveAndListed
)

// namedFiles holds every file that the log names, keyed by its decoded path relative to the table's folder.
type namedFiles struct {
	table    delta.Table
	prefix   string
	cutoff   int64
	status   map[string]fileStatus
	removals int // before the cutoff
	// elsewhere holds the base names of needed files that appear to be outside the table. A mount, a link or another
	// host name can hide that they are inside, so files with those names are kept too.
	elsewhere map[string]bool
	// decoded holds the fully decoded paths of needed files whose path has a percent sign, since readers differ in how
	// many times they decode it.
	decoded map[string]bool
	// recent holds the versions whose store timestamp is within retention. It is filled by vacuumPlanner.listLog.
	recent map[int64]bool
	// backdated is true if one of those versions dates a removal before the cutoff.
	backdated bool
	hazard    string
}

func readNamedFiles(ctx context.Context, snapshot *delta.Snapshot, cutoff time.Time) (*namedFiles, error) {
	expected := 0
	for _, commit := range snapshot.Commits {
		expected += commit.FilesRemoved
	}
	named := &namedFiles{
		table: snapshot.Table, cutoff: cutoff.UnixMilli(), status: make(map[string]fileStatus, expected),
		elsewhere: map[string]bool{}, decoded: map[string]bool{}, recent: map[int64]bool{},
	}
	if root := path.Clean(snapshot.Table.Root); root != "." {
		named.prefix = strings.TrimSuffix(root, "/") + "/"
	}
	noteLive := func(file *delta.Add) error { return named.note(file, live) }
	return named, snapshot.Scan(ctx, delta.WithPath, noteLive, named.noteRemoved)
}

func (n *namedFiles) noteRemoved(file *delta.Remove) error {
	switch {
	case file.DeletionTimestamp == 0:
		return n.note(&file.Add, undated)
	case file.DeletionTimestamp < n.cutoff:
		n.removals++
		return n.note(&file.Add, expired)
	}
	return n.note(&file.Add, retained)
}

// noteRecentlyRemoved retains a file removed by a commit whose store timestamp is within retention, whatever the
// writer's timestamp.
func (n *namedFiles) noteRecentlyRemoved(file *delta.Remove) error {
	n.backdated = n.backdated || file.DeletionTimestamp < n.cutoff
	return n.note(&file.Add, retained)
}

func (n *namedFiles) note(file *delta.Add, now fileStatus) error {
	if file.DeletionVector != nil {
		if file.DeletionVector.StorageType == "p" {
			n.hazard = "a deletion vector has an absolute path"
		}
		vectorPath, err := file.DeletionVector.Path()
		if err == nil && vectorPath != "" {
			err = n.notePath(vectorPath, now)
		}
		if err != nil {
			return err
		}
	}
	return n.notePath(file.Path, now)
}

// locate returns a file's path relative to the table's folder, or "" if it appears to be outside.
func (n *namedFiles) locate(logPath string) (string, error) {
	if logPath != "." && fs.ValidPath(logPath) && !strings.ContainsAny(logPath, `%:\`) {
		return logPath, nil // The common case, which shares the snapshot's memory.
	}
	name, err := n.table.FileName(logPath)
	if err != nil && !refusal.Is(err) {
		return "", err
	}
	if relative, inside := strings.CutPrefix(name, n.prefix); inside && err == nil {
		return relative, nil
	}
	return "", nil
}

func (n *namedFiles) notePath(logPath string, now fileStatus) error {
	relative, err := n.locate(logPath)
	if err != nil {
		return err
	}
	if relative != "" {
		n.status[relative] = max(n.status[relative], now)
		if now >= retained && strings.Contains(logPath, "%") {
			n.decoded[delta.LoosePath(relative)] = true
		}
	} else if uri, err := url.Parse(logPath); err == nil && now >= retained {
		n.elsewhere[path.Base(uri.Path)] = true
	}
	return nil
}

// readPast reads all remaining commits and records the removals that checkpoints have dropped. It fails if the snapshot
// lacks a file that a commit added and no commit up to the given version removed.
func (n *namedFiles) readPast(ctx context.Context, version int64) (delta.Past, error) {
	// The latest version that names each file that is not live, and whether it added the file.
	type mention struct {
		version int64
		added   bool
	}
	latest := make(map[string]mention, n.removals)
	note := func(now mention, logPath string) {
		relative, _ := n.locate(logPath)
		if relative == "" || now.version > version || n.status[relative] >= live {
			return
		}
		if before, seen := latest[relative]; !seen || now.version > before.version || now.version == before.version && now.added {
			latest[relative] = now
		}
	}
	past, err := n.table.ReadPast(ctx, func(at int64, file *delta.Add) error {
		note(mention{at, true}, file.Path)
		return nil
	}, func(at int64, file *delta.Remove) error {
		note(mention{at, false}, file.Path)
		if n.recent[at] {
			return n.noteRecentlyRemoved(file)
		}
		return n.noteRemoved(file)
	})
	if err != nil {
		return past, err
	}
	unbrokenFrom := version + 1 // A commit that is gone may have removed any file.
	for _, commit := range slices.Backward(past.Commits) {
		if commit.Version == unbrokenFrom-1 {
			unbrokenFrom--
		}
	}
	for relative, last := range latest {
		if last.added && last.version >= unbrokenFrom {
			return past, fmt.Errorf("a checkpoint is damaged: it lacks %s, which commit %d added and none removed", relative, last.version)
		}
	}
	return past, nil
}

// keepTargets protects the targets of needed files that are reached through links, since a target may be in the table
// too.
func (n *namedFiles) keepTargets(links map[string]bool) {
	if len(links) == 0 {
		return
	}
	for relative, status := range n.status {
		if status < retained || !isAtOrUnder(relative, links) {
			continue
		}
		n.elsewhere[path.Base(relative)] = true
		if store := n.table.Store; !store.Remote() {
			if target, err := filepath.EvalSymlinks(store.Location(storeName(n.table, relative))); err == nil {
				n.elsewhere[filepath.Base(target)] = true
			}
		}
	}
}

// statusOf returns a file's standing. An index has that of its data file.
func (n *namedFiles) statusOf(relative string) fileStatus {
	if subject := dataFileOf(relative); subject != relative {
		return max(n.status[relative], n.status[subject])
	}
	return n.status[relative]
}

// needs reports whether a version within retention needs a file with the given status, under any encoding of its path.
func (n *namedFiles) needs(relative string, known fileStatus) bool {
	subject := dataFileOf(relative)
	loose := delta.LoosePath(subject)
	neededByOtherEncoding := n.decoded[loose] || loose != subject && n.status[loose] >= retained
	return known >= retained || n.elsewhere[path.Base(subject)] || neededByOtherEncoding
}

// foldersOfExpired returns the folders that hold expired files, and those above them.
func (n *namedFiles) foldersOfExpired() map[string]bool {
	folders := map[string]bool{}
	for relative, status := range n.status {
		for folder := path.Dir(relative); status == expired && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}

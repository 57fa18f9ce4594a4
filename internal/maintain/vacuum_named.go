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

// standing is what the log says of a file. One deletion vector file serves many actions, and the highest wins.
type standing uint8

const (
	unnamed  standing = iota
	undated           // removed at a time that the log does not give
	expired           // removed before the cutoff
	retained          // removed since
	live
	liveAndListed
)

// namedFiles is every file that the log names, by its decoded path from the table's folder.
type namedFiles struct {
	table    delta.Table
	prefix   string
	cutoff   int64
	standing map[string]standing
	removals int // before the cutoff
	// elsewhere has the base names of needed files that seem to lie outside the table. A mount, a link or another
	// host name can hide that they are inside, so files of those names are kept too.
	elsewhere map[string]bool
	// decoded has the fully decoded paths of needed files that are spelled with a percent sign, since readers differ in
	// how often they decode one.
	decoded map[string]bool
	// recent has the versions that the store dates within retention. It is filled only when removals are to be dated.
	recent map[int64]bool
	// backdated says that one of those versions dates a removal before the cutoff.
	backdated bool
	hazard    string
}

func readNamedFiles(ctx context.Context, snapshot *delta.Snapshot, cutoff time.Time) (*namedFiles, error) {
	expected := 0
	for _, commit := range snapshot.Commits {
		expected += commit.FilesRemoved
	}
	named := &namedFiles{
		table: snapshot.Table, cutoff: cutoff.UnixMilli(), standing: make(map[string]standing, expected), elsewhere: map[string]bool{},
		decoded: map[string]bool{}, recent: map[int64]bool{},
	}
	if root := path.Clean(snapshot.Table.Root); root != "." {
		named.prefix = strings.TrimSuffix(root, "/") + "/"
	}
	return named, snapshot.Scan(ctx, delta.WithPath, func(file *delta.Add) error { return named.note(file, live) }, named.noteRemoved)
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

// noteRecentlyRemoved keeps a file whose commit the store dates within retention, whatever its writer's clock said.
func (n *namedFiles) noteRecentlyRemoved(file *delta.Remove) error {
	n.backdated = n.backdated || file.DeletionTimestamp < n.cutoff
	return n.note(&file.Add, retained)
}

func (n *namedFiles) note(file *delta.Add, now standing) error {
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

// locate gives a file's path from the table's folder, or nothing if it seems to lie outside.
func (n *namedFiles) locate(logPath string) (string, error) {
	if logPath != "." && fs.ValidPath(logPath) && !strings.ContainsAny(logPath, `%:\`) {
		return logPath, nil // Nearly all are so plain, and then share the snapshot's memory.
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

func (n *namedFiles) notePath(logPath string, now standing) error {
	relative, err := n.locate(logPath)
	if err != nil {
		return err
	}
	if relative != "" {
		n.standing[relative] = max(n.standing[relative], now)
		if now >= retained && strings.Contains(logPath, "%") {
			n.decoded[delta.LoosePath(relative)] = true
		}
	} else if uri, err := url.Parse(logPath); err == nil && now >= retained {
		n.elsewhere[path.Base(uri.Path)] = true
	}
	return nil
}

// readPast notes the removals that checkpoints have dropped. It fails if a commit added a file, none up to the
// snapshot's version removed it, and the snapshot lacks it all the same.
func (n *namedFiles) readPast(ctx context.Context, version int64) (delta.Past, error) {
	// The latest version that names each file that is not live, and whether it added the file.
	type mention struct {
		version int64
		added   bool
	}
	latest := make(map[string]mention, n.removals)
	note := func(now mention, logPath string) {
		relative, _ := n.locate(logPath)
		if relative == "" || now.version > version || n.standing[relative] >= live {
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

// keepTargets protects the files to which needed ones lead through links, since those may lie in the table too.
func (n *namedFiles) keepTargets(links map[string]bool) {
	if len(links) == 0 {
		return
	}
	for relative, standing := range n.standing {
		if standing < retained || !isAtOrUnder(relative, links) {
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

// standingOf returns a file's standing. An index has that of its data file.
func (n *namedFiles) standingOf(relative string) standing {
	if subject := subjectOf(relative); subject != relative {
		return max(n.standing[relative], n.standing[subject])
	}
	return n.standing[relative]
}

// needs reports whether a version within retention needs a file of a known standing, under any spelling.
func (n *namedFiles) needs(relative string, known standing) bool {
	subject := subjectOf(relative)
	loose := delta.LoosePath(subject)
	return known >= retained || n.elsewhere[path.Base(subject)] || n.decoded[loose] || loose != subject && n.standing[loose] >= retained
}

// foldersOfExpired gives the folders that hold expired files, and those above them.
func (n *namedFiles) foldersOfExpired() map[string]bool {
	folders := map[string]bool{}
	for relative, standing := range n.standing {
		for folder := path.Dir(relative); standing == expired && !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}

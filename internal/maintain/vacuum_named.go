package maintain

import (
	"context"
	"net/url"
	"path"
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
	// elsewhere has the base names of needed files that seem to lie outside the table. A mount, a link or another
	// host name can hide that they are inside, so files of those names are kept too.
	elsewhere map[string]bool
	hazard    string
}

func readNamedFiles(ctx context.Context, snapshot *delta.Snapshot, cutoff time.Time) (*namedFiles, error) {
	if err := snapshot.CheckSupported(delta.OpVacuum); err != nil {
		return nil, err
	}
	named := &namedFiles{
		table: snapshot.Table, cutoff: cutoff.UnixMilli(), standing: map[string]standing{}, elsewhere: map[string]bool{},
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
		return n.note(&file.Add, expired)
	}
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

func (n *namedFiles) notePath(logPath string, now standing) error {
	name, err := n.table.FileName(logPath)
	if err != nil && !refusal.Is(err) {
		return err
	}
	if relative, inside := strings.CutPrefix(name, n.prefix); inside && err == nil {
		n.standing[relative] = max(n.standing[relative], now)
	} else if uri, err := url.Parse(logPath); err == nil && now >= retained {
		n.elsewhere[path.Base(uri.Path)] = true
	}
	return nil
}

func (n *namedFiles) needs(relative string) bool {
	return n.standing[relative] >= retained || len(n.elsewhere) > 0 && n.elsewhere[path.Base(relative)]
}

func (n *namedFiles) isExpired(relative string) bool { return n.standing[relative] == expired }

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

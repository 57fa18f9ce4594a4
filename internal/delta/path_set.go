package delta

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/laketune/laketune/internal/storage/local"
)

// LoosePath returns a path fully percent-decoded, so that the result does not depend on how many times it was encoded.
func LoosePath(name string) string {
	for strings.Contains(name, "%") {
		decoded, err := url.PathUnescape(name)
		if err != nil {
			break
		}
		name = decoded
	}
	return name
}

// PathSet holds files that something outside a table's log refers to by full path. Mounts, links, shortcuts and ids
// give the table's folder many possible names, so only the end of a path is compared. The zero value is empty. Once
// filled, it is safe for concurrent use.
type PathSet struct {
	byBaseName map[string][]pathEntry
}

type pathEntry struct {
	key string
	// osPath is where the file is on this machine, if that is known.
	osPath string
}

// comparablePath returns LoosePath in lower case and with forward slashes, since some file systems ignore those
// differences.
func comparablePath(name string) string {
	return path.Clean("/" + strings.ToLower(strings.ReplaceAll(LoosePath(name), `\`, "/")))
}

// IsEmpty reports whether nothing was added.
func (s *PathSet) IsEmpty() bool { return len(s.byBaseName) == 0 }

// Add puts a path or a URL in the set, encoded or not.
func (s *PathSet) Add(name string) {
	s.add(name, "")
	if unsigned, _, hasQuery := strings.Cut(name, "?"); hasQuery {
		s.add(unsigned, "")
	}
}

// addFrom adds a path from a table's log. For a local file it records the OS path, so that Holds can compare file
// identity.
func (s *PathSet) addFrom(table Table, logPath string) {
	name, err := table.FileName(logPath)
	if err != nil || table.Store.Remote() {
		s.Add(logPath)
		return
	}
	osPath := table.Store.Location(name)
	s.add(logPath, osPath)
	if _, err := os.Readlink(osPath); err != nil {
		return
	}
	if target, err := filepath.EvalSymlinks(osPath); err == nil {
		s.add(target, target)
	}
}

func (s *PathSet) add(name, osPath string) {
	if s.byBaseName == nil {
		s.byBaseName = map[string][]pathEntry{}
	}
	key := strings.Clone(comparablePath(name))
	s.byBaseName[path.Base(key)] = append(s.byBaseName[path.Base(key)], pathEntry{key, osPath})
}

// Holds reports whether the set may refer to a file of a table, given by its decoded path relative to the table's
// folder.
func (s *PathSet) Holds(table Table, relative string) bool {
	ending := comparablePath(relative)
	for _, entry := range s.byBaseName[path.Base(ending)] {
		same, known := entry.isFile(table, relative)
		if same || !known && strings.HasSuffix(entry.key, ending) {
			return true
		}
	}
	return false
}

// isFile reports whether the entry and a table's file are the same local file, and whether that could be determined.
func (e pathEntry) isFile(table Table, relative string) (same, known bool) {
	if e.osPath == "" || table.Store.Remote() {
		return false, false
	}
	named, err := os.Stat(e.osPath)
	if err != nil {
		return false, false
	}
	own, err := os.Stat(table.Store.Location(path.Join(table.Root, relative)))
	if err != nil {
		return false, false
	}
	same = os.SameFile(named, own)
	return same, same || local.AreDistinct(named, own)
}

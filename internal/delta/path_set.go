package delta

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/laketune/laketune/internal/storage/local"
)

// LoosePath returns what all spellings of a path have in common, however often each was percent-encoded.
func LoosePath(spelled string) string {
	for strings.Contains(spelled, "%") {
		decoded, err := url.PathUnescape(spelled)
		if err != nil {
			break
		}
		spelled = decoded
	}
	return spelled
}

// PathSet holds the files that something outside a table's log names by their full paths. A mount, a link, a shortcut
// or an id in place of a name can spell the table's folder in any way, so only the end of a path is compared.
// The zero value is empty. Once filled, it is safe for concurrent use.
type PathSet struct {
	byBaseName map[string][]pathEntry
}

type pathEntry struct {
	key string
	// osPath is where the file is on this machine, if that is known.
	osPath string
}

// comparablePath also ignores letter case and the kind of slash, as some file systems do.
func comparablePath(spelled string) string {
	return path.Clean("/" + strings.ToLower(strings.ReplaceAll(LoosePath(spelled), `\`, "/")))
}

// IsEmpty reports whether nothing was added.
func (s *PathSet) IsEmpty() bool { return len(s.byBaseName) == 0 }

// Add puts a path or a URL in the set, encoded or not.
func (s *PathSet) Add(spelled string) {
	s.add(spelled, "")
	if unsigned, _, hasQuery := strings.Cut(spelled, "?"); hasQuery {
		s.add(unsigned, "")
	}
}

// addFrom puts a path from a table's log in the set. For a local file, the file system can then say which one is meant.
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

func (s *PathSet) add(spelled, osPath string) {
	if s.byBaseName == nil {
		s.byBaseName = map[string][]pathEntry{}
	}
	key := strings.Clone(comparablePath(spelled))
	s.byBaseName[path.Base(key)] = append(s.byBaseName[path.Base(key)], pathEntry{key, osPath})
}

// Holds reports whether the set may name a file of a table. The file's path is from the table's folder, and decoded.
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

// isFile asks the local file system whether the entry is a file of a table.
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

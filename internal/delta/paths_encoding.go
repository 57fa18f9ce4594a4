package delta

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
)

// SurvivesDeltaRS reports whether every release of delta-rs writes the path unchanged when it removes the file.
// delta-rs decodes the path and encodes it again by its own rules, and a remove whose path differs from the add's
// leaves the file live. Spark leaves non-ASCII letters unescaped while delta-rs escapes them, and releases of delta-rs
// differ on spaces.
func SurvivesDeltaRS(logPath string) bool {
	for i := 0; i < len(logPath); i++ {
		char := logPath[i]
		if plainPathBytes[char] {
			continue
		}
		if char != '%' {
			if char == ' ' || escapedByDeltaRS(char) {
				return false
			}
			continue
		}
		digits := logPath[i+1 : min(i+3, len(logPath))]
		escaped, err := strconv.ParseUint(digits, 16, 8)
		if err != nil || len(digits) < 2 || digits != strings.ToUpper(digits) || !escapedByDeltaRS(byte(escaped)) {
			return false
		}
		i += len(digits)
	}
	return true
}

func escapedByDeltaRS(char byte) bool {
	return char < ' ' || char >= 0x7f || strings.IndexByte("\\{}^%`[]\"<>#|*?", char) >= 0
}

// plainPathBytes marks the characters that no engine escapes in a log's path.
var plainPathBytes = func() (plain [256]bool) {
	for _, char := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.=/" {
		plain[char] = true
	}
	return plain
}()

// IsPlainPath reports whether a path is relative and has only plain characters and escaped percent signs.
// Two plain paths that differ name different files, and all survive delta-rs.
func IsPlainPath(logPath string) bool {
	for i := range len(logPath) {
		if !plainPathBytes[logPath[i]] && !strings.HasPrefix(logPath[i:], "%25") {
			return false
		}
	}
	return !strings.HasPrefix(logPath, "/")
}

// PathMismatch is a live file that the log also names with a differently encoded path.
type PathMismatch struct {
	// Live is the path of the add, and Other the path of the remove or of the second add.
	Live, Other string
	// OtherIsLive is true if the file was added under both paths.
	OtherIsLive bool
	// Version is that of the commit that first used the second path, or zero if that commit is gone.
	Version int64
}

// EncodingScreen watches a pass over a snapshot's files and tombstones for signs of a PathMismatch. It keeps nothing
// for plain paths, so that most tables need no memory and no second pass.
type EncodingScreen struct {
	table     Table
	encodings []pathEncoding
	// suspects holds the stored files to look at in a second pass.
	suspects map[uint64]bool
}

type pathEncoding struct{ file, path uint64 }

// NewEncodingScreen returns a screen that has seen no path.
func (s *Snapshot) NewEncodingScreen() *EncodingScreen {
	return &EncodingScreen{table: s.Table, suspects: map[uint64]bool{}}
}

// Observe records the path of a live file or a tombstone.
func (c *EncodingScreen) Observe(logPath string) {
	if IsPlainPath(logPath) {
		return
	}
	name, err := c.table.FileName(logPath)
	if err != nil {
		return
	}
	file := xxh3.HashString(name)
	c.encodings = append(c.encodings, pathEncoding{file, pathKey([]byte(logPath)).Lo})
	// The file's other path may be a plain one, which was not kept.
	relative, inside := strings.CutPrefix(name, strings.TrimSuffix(c.table.Root, "/")+"/")
	if (inside || c.table.Root == "") && IsPlainPath(strings.ReplaceAll(relative, "%", "%25")) {
		c.suspects[file] = true
	}
}

func (c *EncodingScreen) finish() map[uint64]bool {
	slices.SortFunc(c.encodings, func(a, b pathEncoding) int { return cmp.Compare(a.file, b.file) })
	for i := 1; i < len(c.encodings); i++ {
		previous, current := c.encodings[i-1], c.encodings[i]
		if previous.file == current.file && previous.path != current.path {
			c.suspects[current.file] = true
		}
	}
	return c.suspects
}

// mismatchCache holds the result of PathMismatches.
type mismatchCache struct {
	mutex sync.Mutex
	known bool
	found []PathMismatch
}

// PathMismatches returns the live files that the log also removes, or adds again, under a differently encoded path,
// sorted by path. Readers disagree about such files, and most see something that the writer did not intend. To save a
// pass, provide a screen that has observed every live file and tombstone. Otherwise screen must be nil.
func (s *Snapshot) PathMismatches(ctx context.Context, screen *EncodingScreen) ([]PathMismatch, error) {
	cache := s.mismatches
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if cache.known {
		return cache.found, nil
	}
	if screen == nil {
		screen = s.NewEncodingScreen()
		err := s.eachPath(ctx, func(file *Add, _ bool) { screen.Observe(file.Path) })
		if err != nil {
			return nil, err
		}
	}
	found, err := s.compareEncodings(ctx, screen.finish())
	cache.found, cache.known = found, err == nil
	return found, err
}

func (s *Snapshot) eachPath(ctx context.Context, visit func(file *Add, live bool)) error {
	return s.Scan(ctx, WithPath,
		func(file *Add) error { visit(file, true); return nil },
		func(file *Remove) error { visit(&file.Add, false); return nil })
}

// mention is a live file or a tombstone.
type mention struct {
	path string
	live bool
	// key is the action's key in log replay.
	key fileKey
}

func (s *Snapshot) compareEncodings(ctx context.Context, suspects map[uint64]bool) ([]PathMismatch, error) {
	if len(suspects) == 0 {
		return nil, nil
	}
	mentions := map[fileKey][]mention{}
	err := s.eachPath(ctx, func(file *Add, live bool) {
		name, err := s.Table.FileName(file.Path)
		if err != nil || !suspects[xxh3.HashString(name)] {
			return
		}
		stored := logicalKey(xxh3.HashString128(name), file.DeletionVector)
		key := logicalKey(pathKey([]byte(file.Path)), file.DeletionVector)
		mentions[stored] = append(mentions[stored], mention{strings.Clone(file.Path), live, key})
	})
	if err != nil {
		return nil, err
	}
	versions := s.replayedVersions()
	var found []PathMismatch
	for _, ofOneFile := range mentions {
		for _, file := range ofOneFile {
			// A file that was removed, and restored under another encoding, is live once for every reader.
			other := slices.IndexFunc(ofOneFile, func(other mention) bool {
				return other.key != file.key && (other.live || versions[other.key] >= versions[file.key])
			})
			if file.live && other >= 0 {
				found = append(found, PathMismatch{Live: file.path, Other: ofOneFile[other].path, OtherIsLive: ofOneFile[other].live})
			}
		}
	}
	slices.SortFunc(found, func(a, b PathMismatch) int { return cmp.Compare(a.Live, b.Live) })
	return s.traceMismatches(ctx, found), nil
}

// replayedVersions returns the version of each file action since the checkpoint that is not superseded.
func (s *Snapshot) replayedVersions() map[fileKey]int64 {
	versions := map[fileKey]int64{}
	for _, found := range s.replayed {
		for i := range found.files {
			versions[found.files[i].key] = found.file.Version
		}
	}
	return versions
}

// MismatchedPaths returns the set of all paths in the snapshot's PathMismatches.
func (s *Snapshot) MismatchedPaths(ctx context.Context) (map[string]bool, error) {
	mismatches, err := s.PathMismatches(ctx, nil)
	paths := map[string]bool{}
	for _, mismatch := range mismatches {
		paths[mismatch.Live], paths[mismatch.Other] = true, true
	}
	return paths, err
}

// isMismatchedTombstone reports whether a tombstone is the only evidence of a PathMismatch, and so must be kept past
// its retention. It may be called during a pass over the snapshot.
func (s *Snapshot) isMismatchedTombstone(ctx context.Context, file *Remove) (bool, error) {
	mismatches, err := s.PathMismatches(ctx, nil)
	return slices.ContainsFunc(mismatches, func(m PathMismatch) bool { return m.Other == file.Path }), err
}

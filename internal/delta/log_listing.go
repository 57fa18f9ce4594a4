package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/laketune/laketune/internal/storage"
)

// SidecarFolder, in the log folder, holds the file actions of V2 checkpoints.
const SidecarFolder = "_sidecars"

const versionDigits = 20

// LogKind is what a file in the log folder holds.
type LogKind uint8

// The kinds of log file.
const (
	KindCommit LogKind = iota
	KindChecksum
	KindCompaction
	KindCheckpoint
)

// LogFile is a file in the log folder whose whole name is one that the protocol defines.
type LogFile struct {
	Name     string
	Kind     LogKind
	Version  int64 // the first, for a compaction
	Size     int64
	Modified time.Time

	lastVersion int64
	parts       int64 // of a multi-part checkpoint; otherwise 0
}

func versionPrefix(version int64) string { return fmt.Sprintf("%0*d", versionDigits, version) }

func commitName(version int64) string { return versionPrefix(version) + ".json" }

func classicCheckpointName(version int64) string {
	return versionPrefix(version) + ".checkpoint.parquet"
}

// IsClassicCheckpoint reports whether the file is named as readers that predate V2 checkpoints expect one to be.
func (f LogFile) IsClassicCheckpoint() bool {
	return f.Kind == KindCheckpoint && (f.parts > 0 || f.Name == classicCheckpointName(f.Version))
}

func parseDigits(text string, length int) (int64, bool) {
	number, err := strconv.ParseUint(text, 10, 63)
	return int64(number), err == nil && len(text) == length
}

func parseLogName(name string) (LogFile, bool) {
	digits, rest, _ := strings.Cut(name, ".")
	version, ok := parseDigits(digits, versionDigits)
	file := LogFile{Name: name, Version: version, lastVersion: version}
	if !ok || rest == "json" {
		return file, ok
	}
	switch words := strings.Split(rest, "."); {
	case rest == "crc":
		file.Kind = KindChecksum
	case rest == "checkpoint.parquet":
		file.Kind = KindCheckpoint
	case len(words) == 3 && words[1] == "compacted" && words[2] == "json":
		file.Kind = KindCompaction
		file.lastVersion, ok = parseDigits(words[0], versionDigits)
		ok = ok && file.lastVersion >= version
	case len(words) == 3 && words[0] == "checkpoint" && (words[2] == "json" || words[2] == "parquet"):
		file.Kind = KindCheckpoint
		ok = uuid.Validate(words[1]) == nil
	case len(words) == 4 && words[0] == "checkpoint" && words[3] == "parquet":
		part, partOK := parseDigits(words[1], 10)
		file.parts, ok = parseDigits(words[2], 10)
		file.Kind = KindCheckpoint
		ok = ok && partOK && part >= 1 && part <= file.parts
	default:
		ok = false
	}
	return file, ok
}

// ListLog returns the log's files in order of version.
func (t Table) ListLog(ctx context.Context) ([]LogFile, error) {
	return t.listLog(ctx, storage.ListOptions{})
}

// listLogFrom returns the log's files from a version on. Their sizes and times may be missing if there is no cache.
func (t Table) listLogFrom(ctx context.Context, version int64) ([]LogFile, error) {
	options := storage.ListOptions{NamesOnly: t.Cache == nil} // The cache goes by sizes and times.
	if version > 0 {
		options.After = versionPrefix(version)
	}
	return t.listLog(ctx, options)
}

// listLog returns the log's files, listing twice if there is a gap. A folder is listed in no particular order, so while
// a writer is active a listing can miss one commit and show the next. The second listing has every commit up to the
// latest in the first.
func (t Table) listLog(ctx context.Context, options storage.ListOptions) ([]LogFile, error) {
	files, err := t.listLogOnce(ctx, options)
	if err != nil || !hasGap(files) {
		return files, err
	}
	latest := latestVersion(files)
	files, err = t.listLogOnce(ctx, options)
	return slices.DeleteFunc(files, func(file LogFile) bool { return file.Version > latest }), err
}

func hasGap(files []LogFile) bool {
	previous := int64(-1)
	for _, file := range files {
		if file.Kind == KindCommit || file.Kind == KindCheckpoint {
			if previous >= 0 && file.Version > previous+1 {
				return true
			}
			previous = file.Version
		}
	}
	return false
}

func (t Table) listLogOnce(ctx context.Context, options storage.ListOptions) ([]LogFile, error) {
	var files []LogFile
	for entry, err := range t.Store.List(ctx, t.LogName(), options) {
		if len(files) == 0 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list the log: %w", err)
		}
		if file, ok := parseLogName(entry.Name); ok && entry.Kind != storage.KindFolder {
			file.Size, file.Modified = entry.Size, entry.Modified
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b LogFile) int {
		if a.Version != b.Version {
			return cmp.Compare(a.Version, b.Version)
		}
		return strings.Compare(a.Name, b.Name)
	})
	return files, nil
}

func filesOfKind(files []LogFile, kind LogKind) []LogFile {
	var chosen []LogFile
	for _, file := range files {
		if file.Kind == kind {
			chosen = append(chosen, file)
		}
	}
	return chosen
}

// latestVersion returns the highest version of a commit or checkpoint, or -1 if there is none.
func latestVersion(files []LogFile) int64 {
	for _, file := range slices.Backward(files) {
		if file.Kind == KindCommit || file.Kind == KindCheckpoint {
			return file.Version
		}
	}
	return -1
}

package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/laketune/laketune/internal/storage"
)

// StagedFolder, in the log folder, holds the commits that writers have proposed to a catalog.
const StagedFolder = "_staged_commits"

// HasCatalog reports whether a catalog or a commit coordinator decides the latest version, so that the log folder may
// lack the newest commits.
func (s *Snapshot) HasCatalog() bool {
	return slices.ContainsFunc([]string{"catalogManaged", "catalogOwned", "coordinatedCommits"}, s.HasFeature)
}

// StagedCommits returns the files in the staged folder, in no order. Only the catalog knows which it has accepted.
func (t Table) StagedCommits(ctx context.Context) ([]LogFile, error) {
	var staged []LogFile
	for entry, err := range t.Store.List(ctx, t.LogName(StagedFolder), storage.ListOptions{}) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("list the staged commits: %w", err)
		}
		words := strings.Split(entry.Name, ".")
		if entry.Kind != storage.KindFile || len(words) != 3 || uuid.Validate(words[1]) != nil || words[2] != "json" {
			continue
		}
		if version, ok := parseDigits(words[0], versionDigits); ok {
			staged = append(staged, LogFile{Name: entry.Name, Version: version, Size: entry.Size, Modified: entry.Modified})
		}
	}
	return staged, nil
}

package facts

import (
	"context"
	"slices"
	"sync"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/target"
)

// FindFlawed gives the paths of all the files that have any of some flaws. It samples nothing, so that a rewrite of
// those files leaves none for the next. Footers are read for thin row groups, and for false statistics if Deep.
func FindFlawed(ctx context.Context, table target.Table, snapshot *delta.Snapshot, options Options, flaws []finding.Flaw) (map[string]bool, error) {
	options.Deep = slices.Contains(flaws, finding.ThinRowGroups) || options.Deep && slices.Contains(flaws, finding.FalseStats)
	known := newTable(table, snapshot, options)
	if slices.Contains(flaws, finding.FalseStats) {
		commits, err := snapshot.SampleCommits(ctx)
		if err != nil {
			return nil, err
		}
		known.Stats.mendsMisleading = delta.ReadsAbsentBounds.EarlierWriter(commits) != ""
	}
	var mutex sync.Mutex
	paths := map[string]bool{}
	known.flawed = func(file *delta.Add, flaw finding.Flaw) {
		if slices.Contains(flaws, flaw) {
			mutex.Lock()
			defer mutex.Unlock()
			paths[file.Clone().Path] = true
		}
	}
	var observe func(*delta.Add)
	if options.Deep {
		footers := newFooterReader(ctx, known)
		observe = footers.observe
		defer footers.finish()
	}
	return paths, known.scan(ctx, delta.WithStats, observe, nil)
}

package facts

import (
	"context"
	"fmt"

	"github.com/laketune/laketune/internal/delta"
)

// CatalogNotes returns a note if a catalog may know of commits that the log folder lacks, and otherwise an empty list.
func CatalogNotes(ctx context.Context, snapshot *delta.Snapshot) []string {
	if !snapshot.HasCatalog() {
		return []string{}
	}
	note := fmt.Sprintf("A catalog manages this table's commits and may be ahead of its log. "+
		"These figures are for version %d, the latest that is published.", snapshot.Version)
	staged, _ := snapshot.Table.StagedCommits(ctx) // The note holds without them.
	newest := snapshot.Version
	for _, file := range staged {
		newest = max(newest, file.Version)
	}
	if newest > snapshot.Version {
		note += fmt.Sprintf(" Commits up to version %d are staged.", newest)
	}
	return []string{note}
}

// inspectLog notes whether a catalog may be ahead of the log, and returns the version of a dangling hint, or nil.
func (t *Table) inspectLog(ctx context.Context) *int64 {
	t.Notes = append(t.Notes, CatalogNotes(ctx, t.Snapshot)...)
	dangling, err := t.Snapshot.DanglingHint(ctx)
	if err != nil {
		t.note("_last_checkpoint was not checked: %s", err)
	}
	return dangling
}

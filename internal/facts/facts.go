// Package facts does all the reading that a diagnosis needs. It keeps sums, never lists of files.
package facts

import (
	"cmp"
	"context"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// Table is what is known about one table.
type Table struct {
	Totals
	Snapshot *delta.Snapshot
	Choices  policy.Choices
	Targets  policy.Targets
	// TargetSize is the target file size at the table's present size.
	TargetSize int64
	// Fragmentation holds the small files that are worth merging.
	Fragmentation []layout.Fragmentation
	// CannotRewrite says why the table's files may not be rewritten here, or is nil.
	CannotRewrite error
}

// Gather reads a table's log once.
func Gather(ctx context.Context, table target.Table, choices policy.Choices) (*Table, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	known := &Table{
		Snapshot:      snapshot,
		Choices:       choices,
		Targets:       choices.For(&snapshot.Metadata),
		CannotRewrite: cmp.Or(table.CheckWritable(), snapshot.CheckSupported(delta.OpRewrite)),
	}
	survey := layout.NewSurvey(known.Targets)
	if known.Totals, err = Sum(ctx, snapshot, delta.WithPartitionValues|delta.WithTags, survey.Observe); err != nil {
		return nil, err
	}
	known.TargetSize = known.Targets.FileSize(known.Bytes)
	known.Fragmentation = survey.Judge(known.TargetSize)
	return known, nil
}

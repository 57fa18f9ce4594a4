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
	Targets  policy.Targets
	Profile
	// Fragmentation holds the small files that are worth merging.
	Fragmentation []layout.Fragmentation
	// CannotRewrite says why the table's files may not be rewritten here, or is nil.
	CannotRewrite error
}

// Options say what is read.
type Options struct {
	Choices policy.Choices
	Deep    bool
}

// Gather reads a table's log once.
func Gather(ctx context.Context, table target.Table, options Options) (*Table, error) {
	choices := options.Choices
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	known := &Table{
		Snapshot:      snapshot,
		Profile:       Profile{Choices: choices},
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

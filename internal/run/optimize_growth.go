package run

import (
	"context"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
)

// costlyFlaws make a table slower, not wrong, so mending them is no reason to make it larger.
var costlyFlaws = []finding.Flaw{finding.TooLarge, finding.ThinRowGroups, finding.NoStats}

// mustNotGrow returns a test of whether nothing calls for rewriting a file at the price of a larger table.
func (o OptimizeOptions) mustNotGrow(selected *selection) func(*delta.Add) bool {
	if o.Purge || o.Choices.RowGroupRows > 0 || o.Choices.Consumer == policy.DirectLake {
		return nil
	}
	targets := o.Choices.For(&selected.snapshot.Metadata)
	sizeIsChosen := targets.MinFileSize == targets.MaxFileSize
	return func(file *delta.Add) bool {
		splitOnRequest := sizeIsChosen && o.flawed[file.Path] && file.Size > selected.rules.Target
		return !o.incorrect[file.Path] && !splitOnRequest
	}
}

// findIncorrect returns those of the task's flawed files that can make an engine's answers wrong.
// The flaws are the ones that its files were found by.
func (s tableState) findIncorrect(ctx context.Context, task *task, flaws []finding.Flaw) (map[string]bool, error) {
	wrong := slices.DeleteFunc(slices.Clone(flaws), func(flaw finding.Flaw) bool { return slices.Contains(costlyFlaws, flaw) })
	switch len(wrong) {
	case 0:
		return nil, nil
	case len(flaws):
		return task.flawed, nil
	}
	return facts.FindFlawed(ctx, s.target, s.snapshot, facts.Options{Choices: task.choices, Deep: s.deep}, wrong)
}

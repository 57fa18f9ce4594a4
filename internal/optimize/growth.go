package optimize

import (
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/policy"
)

// mustNotGrow returns a test of whether nothing calls for rewriting a file at the price of a larger table.
func (o Options) mustNotGrow(selected *Selection) func(*delta.Add) bool {
	if o.Purge || o.Choices.RowGroupRows > 0 || o.Choices.Consumer == policy.DirectLake {
		return nil
	}
	targets := o.Choices.For(&selected.snapshot.Metadata)
	sizeIsChosen := targets.MinFileSize == targets.MaxFileSize
	return func(file *delta.Add) bool {
		splitOnRequest := sizeIsChosen && o.Flawed[file.Path] && file.Size > selected.Rules.Target
		return !o.Incorrect[file.Path] && !splitOnRequest
	}
}

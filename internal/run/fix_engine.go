package run

import (
	"context"
	"strings"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
)

// performed is what an engine says of a task. It counts even beside an error.
type performed struct {
	changed bool
	// detail says what was left undone, and why.
	detail  string
	deleted *layout.Tally
}

// perform hands a task to its engine. A fix changes tables in no other way.
func (r Runner) perform(ctx context.Context, task task, options FixOptions) (done performed, err error) {
	switch {
	case !task.Runs():
		return notLocally(task.Step)
	case task.Action == finding.Vacuum:
		done, err = r.performVacuum(ctx, task)
	case task.Delegated:
		done, err = r.performElsewhere(ctx, task)
	default:
		done, err = r.performLocally(ctx, task, options)
	}
	if done.changed {
		r.engines().noteChange(task.table)
	}
	return done, err
}

// notLocally is what comes of a step that no engine at hand can run.
func notLocally(step plan.Step) (performed, error) {
	if step.Refused {
		return performed{}, refusal.New("%s", step.Unmet())
	}
	return performed{detail: step.Remark()}, nil
}

func (r Runner) performLocally(ctx context.Context, task task, options FixOptions) (performed, error) {
	if err := task.table.CheckWritable(); err != nil {
		return performed{}, err
	}
	switch table := task.table.Table; task.Action {
	case finding.SetProperties:
		result, err := maintain.SetProperties(ctx, table, maintain.PropertyOptions{Set: task.Properties})
		return performed{changed: result.Committed}, err
	case finding.Checkpoint:
		result, err := maintain.Checkpoint(ctx, table, maintain.CheckpointOptions{})
		return performed{changed: result.Written || result.HintRepaired}, err
	case finding.CleanLog:
		result, err := maintain.CleanLog(ctx, table, maintain.CleanLogOptions{Now: task.now, AtLeast: task.choices.Retention})
		return deletion(result.FilesDeleted, result.BytesDeleted), err
	}
	task.selected.keepOnly(task.paths)
	rewriting := task.optimizeOptions()
	rewriting.CountsOnly, rewriting.selected = options.CountsOnly, task.selected
	result, err := r.Optimize(ctx, task.table, rewriting)
	var notes []string
	for _, left := range result.LeftAlone {
		notes = append(notes, left.String())
	}
	return performed{changed: result.FilesRemoved > 0, detail: strings.Join(notes, "; ")}, err
}

func deletion(files, bytes int64) performed {
	return performed{changed: files > 0, deleted: &layout.Tally{Files: files, Bytes: bytes}}
}

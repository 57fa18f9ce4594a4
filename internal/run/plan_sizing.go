package run

import (
	"context"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
)

// tableState is a table's diagnosis and its log.
type tableState struct {
	CheckedTable
	snapshot *delta.Snapshot
}

func stateOf(ctx context.Context, checked CheckedTable) (tableState, error) {
	snapshot, err := checked.target.Snapshot(ctx)
	return tableState{checked, snapshot}, err
}

func (s tableState) totals() *facts.Totals {
	totals := &facts.Totals{Version: *s.Version, Rows: s.Rows, DeletedRows: *s.DeletedRows}
	totals.Files, totals.Bytes = *s.Files, *s.Bytes
	return totals
}

func (s tableState) steps(options PlanOptions, approved []plan.Step) []plan.Step {
	steps := s.routed(plan.For(s.target, s.Findings, s.snapshot.Metadata.Configuration), options, approved)
	for i := range steps {
		options.admit(&steps[i], s.rule)
		steps[i].Await(s.Profile.Writes)
		if options.Hold != nil && steps[i].Runs() {
			steps[i].Held = options.Hold(steps[i])
		}
	}
	return steps
}

// size replaces a local step's figures, which come from the sums of a check, with those of a dry run.
// Unless approved is nil, it confines the task to that step.
func (s tableState) size(ctx context.Context, task *task, approved *plan.Step) (err error) {
	task.table, task.choices = s.target, s.Profile.Choices
	task.Lite = task.Lite || approved != nil && approved.Lite
	if task.Rewrites() {
		task.Skipping, task.order, task.newOrder = s.Profile.Skipping, s.Profile.Order, s.Profile.MeasuredOrder
		task.sorts = task.Sorts() && (approved == nil || approved.Sorts())
		if wanted := s.Profile.WantedOrder; wanted != nil && task.Action == finding.Optimize {
			task.order, task.wantedOrder = wanted, wanted
		}
	}
	if held, err := s.holdForIceberg(ctx, task); held || err != nil {
		return err
	}
	if err := s.prepareHandover(ctx, task, approved); err != nil || task.Refused {
		return err
	}
	if task.Engine != finding.Local {
		return s.holdForWriters(ctx, task)
	}
	switch task.Action {
	case finding.Purge, finding.Optimize:
		err = s.chooseFiles(ctx, task, approved)
		if err == nil && task.Files > 0 {
			err = s.holdForWriters(ctx, task)
		}
	case finding.Vacuum:
		var dry maintain.VacuumResult
		dry, err = maintain.Vacuum(ctx, s.target.Table, task.vacuumOptions(true))
		task.Files, task.Bytes = dry.FilesDeleted, dry.BytesDeleted
	case finding.CleanLog:
		var dry maintain.CleanLogResult
		dry, err = maintain.CleanLog(ctx, s.target.Table, maintain.CleanLogOptions{Now: task.now, DryRun: true, AtLeast: task.choices.Retention})
		task.Files, task.Bytes = dry.FilesDeleted, dry.BytesDeleted
	}
	if refusal.Is(err) {
		task.Refused, task.WhyNotLocal = true, err.Error()
		return nil
	}
	if approved != nil {
		task.Confine(*approved)
	}
	return err
}

func (s tableState) chooseFiles(ctx context.Context, task *task, approved *plan.Step) (err error) {
	if flaws := task.Flaws(approved); len(flaws) > 0 {
		if task.flawed, err = facts.FindFlawed(ctx, s.target, s.snapshot, facts.Options{Choices: task.choices, Deep: s.deep}, flaws); err != nil {
			return err
		}
		task.incorrect, err = s.findIncorrect(ctx, task, flaws)
		if err != nil {
			return err
		}
		if task.OnlyMends() {
			task.paths = task.flawed
		}
	}
	selected, err := selectFiles(ctx, s.snapshot, task.optimizeOptions(), "")
	if err != nil {
		return err
	}
	var hot plan.HotZone
	if plan.Busy(s.Profile.Writes.Changes) {
		if hot, err = readHotZone(ctx, s.target.Table); err != nil {
			return err
		}
	}
	task.paths, task.selected = task.Choose(selected.bins, selected.rules, hot, approved), &selected
	return nil
}

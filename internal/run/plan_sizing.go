package run

import (
	"context"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

// task is a step with all that an engine needs to run it.
type task struct {
	plan.Step
	table   target.Table
	choices policy.Choices
	// now is when retention is counted back from.
	now time.Time
	// paths holds the files of a local rewrite, and flawed those that it takes whatever their size.
	paths, flawed map[string]bool
	// sorts says that unsorted files are taken too. Order is the table's own, and newOrder the one for a table without.
	sorts           bool
	order, newOrder *layout.Order
	// wantedOrder is the policy's, which beats both.
	wantedOrder *layout.Order
}

// needed is false if a closer look found nothing behind the finding.
func (t *task) needed() bool {
	return t.Files > 0 || t.Deferred != nil || len(t.Properties) > 0 || t.Engine != finding.Local && t.Rewrites() || t.Refused ||
		t.Action == finding.Checkpoint
}

func (t *task) optimizeOptions() OptimizeOptions {
	options := OptimizeOptions{
		Choices: t.choices, Purge: t.Action == finding.Purge, Partitions: t.Partitions, Paths: t.paths, sortsNew: &t.sorts,
		flawed: t.flawed,
	}
	if t.wantedOrder != nil {
		options.ZOrder = t.wantedOrder.Paths()
	} else if t.sorts && t.order == nil {
		options.ZOrder = t.newOrder.Paths()
	}
	return options
}

func (t *task) vacuumOptions(dryRun bool) maintain.VacuumOptions {
	return maintain.VacuumOptions{Lite: t.Lite, SpareOrphans: t.Lite, Now: t.now, DryRun: dryRun, AtLeast: t.choices.Retention}
}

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
	if err := s.prepareHandover(ctx, task, approved); err != nil || task.Engine != finding.Local || task.Refused {
		return err
	}
	switch task.Action {
	case finding.Purge, finding.Optimize:
		err = s.chooseFiles(ctx, task, approved)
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
	task.paths = task.Choose(selected.bins, selected.rules, hot, approved)
	return nil
}

// mutationHistory is how many commits are searched for a pattern of mutations.
const mutationHistory = 100

// readHotZone finds the files that the latest mutations touched, and how old those were.
func readHotZone(ctx context.Context, table delta.Table) (plan.HotZone, error) {
	history, err := table.History(ctx, mutationHistory)
	mutations := plan.Mutations(history)
	if err != nil || len(mutations) == 0 {
		return plan.HotZone{}, err
	}
	touched := map[string]delta.Remove{}
	for _, mutation := range mutations {
		removed, err := table.RemovedBy(ctx, mutation.Version)
		if err != nil {
			return plan.HotZone{}, err
		}
		for _, file := range removed {
			touched[file.Path] = file
		}
	}
	// A remove does not say when its file was written, but the version before the first mutation does.
	first, zone := mutations[len(mutations)-1], plan.NewHotZone(mutations[0])
	youngest := int64(0)
	if before, err := table.SnapshotAt(ctx, first.Version-1); err == nil {
		err = before.Files(ctx, delta.WithPath|delta.WithPartitionValues, func(file *delta.Add) error {
			youngest = max(youngest, file.ModificationTime)
			if _, found := touched[file.Path]; found {
				zone.Touched(file.PartitionKey(), file.ModificationTime)
				delete(touched, file.Path)
			}
			return nil
		})
		if err != nil {
			return plan.HotZone{}, err
		}
	}
	// The other files are younger than that version. If it is gone from the log, their whole partitions count.
	for _, file := range touched {
		zone.Touched(file.PartitionKey(), youngest+1)
	}
	return zone, ctx.Err()
}

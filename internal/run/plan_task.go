package run

import (
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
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
	// incorrect holds those flawed files that can make an answer wrong.
	incorrect map[string]bool
	// selected is what paths were chosen from.
	selected *selection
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
		flawed: t.flawed, incorrect: t.incorrect,
	}
	if t.wantedOrder != nil {
		options.ZOrder = t.wantedOrder.Paths()
	} else if t.sorts && t.order == nil {
		options.ZOrder = t.newOrder.Paths()
	}
	return options
}

func (t *task) vacuumOptions(dryRun bool) maintain.VacuumOptions {
	return maintain.VacuumOptions{
		Lite: t.Lite, SpareOrphans: t.Lite, Now: t.now, DryRun: dryRun, AtLeast: t.choices.Retention, Neighbours: t.table.Neighbours,
	}
}

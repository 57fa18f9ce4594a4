package run

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/parallel"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

// Status is what came of a step.
type Status string

// The statuses.
const (
	Done    Status = "done"
	Skipped Status = "skipped"
	Failed  Status = "failed"
	Refused Status = "refused"
)

// FixResult is a plan after it has run.
type FixResult struct {
	Steps []FixedStep `json:"steps"`
	// Tables holds each table that had steps, as it was before the first of them.
	Tables        []TableBefore `json:"tables"`
	OverBudget    []plan.Step   `json:"over_budget"`
	Seconds       float64       `json:"seconds"`
	TablesChecked int           `json:"tables_checked"`
	Errors        []TableError  `json:"errors"`
	Notes         []string      `json:"notes"`
	// FindingsWithoutSteps is that of the plan, with the repaired tables counted again.
	FindingsWithoutSteps int `json:"findings_without_steps"`
}

// TableBefore is what it takes to go back: the version to restore, and the properties to set.
type TableBefore struct {
	target.Subject
	Version    int64             `json:"version_before"`
	Properties map[string]string `json:"properties_before"`
}

// FixedStep is a step and what came of it.
type FixedStep struct {
	plan.Step
	Status Status `json:"status"`
	// Detail says why the step, or a part of it, was left undone without an error.
	Detail string   `json:"detail,omitempty"`
	Error  *Problem `json:"error"`
	// Before and After are read from the table. They are nil for a step that did not get so far.
	Before *facts.Totals `json:"before"`
	After  *facts.Totals `json:"after"`
	// SkippingAfter stands beside the step's Skipping.
	SkippingAfter *layout.Skipping `json:"skipping_after,omitempty"`
	// Deleted is what a vacuum or a log clean-up did delete.
	Deleted *layout.Tally `json:"deleted,omitempty"`
}

func (s *FixedStep) fail(err error) {
	switch s.Error = problem(err); {
	case refusal.Is(err):
		s.Status = Refused
	case err != nil:
		s.Status = Failed
	}
}

// FixOptions say how steps are run.
type FixOptions struct {
	CountsOnly bool
}

// Skip gives the result of running none of a plan. Why is for the steps that could have run.
func (p PlanResult) Skip(why string) FixResult {
	result := p.outline()
	for _, step := range p.Steps {
		fixed := FixedStep{Step: step, Status: Skipped, Detail: cmp.Or(step.Held, why)}
		if step.Held == "" && !step.Runs() {
			done, err := notLocally(step)
			fixed.Detail = done.detail
			fixed.fail(err)
		}
		result.Steps = append(result.Steps, fixed)
	}
	return result
}

func (p PlanResult) outline() FixResult {
	return FixResult{
		Steps: []FixedStep{}, Tables: []TableBefore{}, OverBudget: p.OverBudget, TablesChecked: p.TablesChecked, Errors: p.Errors,
		Notes: p.Notes, FindingsWithoutSteps: p.FindingsWithoutSteps,
	}
}

// Fix runs a plan: several tables at once, and each table's steps in turn.
func (r Runner) Fix(ctx context.Context, planned PlanResult, options FixOptions) FixResult {
	started, inTime := time.Now(), ctx
	if closes, open := r.Policy.InWindow(started); !open {
		return planned.Skip(r.Policy.closed(started))
	} else if !closes.IsZero() {
		var cancel func()
		inTime, cancel = context.WithDeadlineCause(inTime, closes, errWindowClosed)
		defer cancel()
	}
	if limit := planned.Saved.TimeLimit; limit > 0 {
		var cancel func()
		inTime, cancel = context.WithTimeout(inTime, limit)
		defer cancel()
	}
	repairs := make([]tableRepair, len(planned.Saved.Tables))
	for i, table := range planned.Saved.Tables {
		repairs[i] = tableRepair{Runner: r, planned: &planned, options: options, table: table, pending: table.Steps}
	}
	r.repairAll(ctx, inTime, repairs)
	result := planned.outline()
	for i := range repairs {
		repair := &repairs[i]
		if repair.before != nil {
			result.Tables = append(result.Tables, *repair.before)
			result.FindingsWithoutSteps += repair.state.findingsWithoutSteps() - planned.withoutSteps[repair.before.Location]
		}
		result.Steps = append(result.Steps, repair.steps...)
	}
	result.Seconds = time.Since(started).Seconds()
	return result
}

// repairAll gives each engine a queue of its own, so that no table waits for a job in another.
func (r Runner) repairAll(ctx, inTime context.Context, repairs []tableRepair) {
	queues := map[finding.Engine][]*tableRepair{}
	for i := range repairs {
		to, steps := finding.Local, repairs[i].table.Steps
		if at := slices.IndexFunc(steps, func(step plan.Step) bool { return step.Delegated && step.Runs() }); at >= 0 {
			to = steps[at].Engine
		}
		queues[to] = append(queues[to], &repairs[i])
	}
	var group sync.WaitGroup
	for to, queue := range queues {
		workers := runtime.GOMAXPROCS(0)
		if to == finding.Fabric {
			workers = cmp.Or(r.engines().FabricJobs, engine.DefaultFabricJobs)
		}
		group.Go(func() {
			for i, err := range parallel.Each(ctx, workers, len(queue), func(i int) error { return queue[i].run(ctx, inTime) }) {
				queue[i].abandon(err)
			}
		})
	}
	group.Wait()
}

package run

import (
	"context"
	"errors"
	"strings"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/refusal"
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
	Steps         []FixedStep  `json:"steps"`
	TablesChecked int          `json:"tables_checked"`
	Errors        []TableError `json:"errors"`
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
}

// FixOptions say how steps are run.
type FixOptions struct {
	Choices    policy.Choices
	CountsOnly bool
}

// Skip gives the result of running none of a plan.
func (p PlanResult) Skip(why string) FixResult {
	result := FixResult{Steps: make([]FixedStep, len(p.Steps)), TablesChecked: p.TablesChecked, Errors: p.Errors}
	for i, step := range p.Steps {
		result.Steps[i] = FixedStep{Step: step, Status: Skipped, Detail: why}
	}
	return result
}

// Fix runs a plan. Each step reads its table afresh.
func (r Runner) Fix(ctx context.Context, planned PlanResult, options FixOptions) FixResult {
	result := planned.Skip("")
	// A table has at most one local step, so no two of these write the same table.
	errs := inParallel(ctx, len(result.Steps), func(i int) error { return r.runStep(ctx, &result.Steps[i], options) })
	for i, err := range errs {
		step := &result.Steps[i]
		switch step.Error = problem(err); {
		case refusal.Is(err):
			step.Status = Refused
		case err != nil:
			step.Status = Failed
		}
	}
	return result
}

func (r Runner) runStep(ctx context.Context, step *FixedStep, options FixOptions) error {
	switch {
	case step.Repair.Refused:
		return refusal.New("%s", step.WhyNotLocal)
	case step.Engine != finding.Local:
		step.Detail = step.WhyNotLocal
		return nil
	case step.Action != finding.Optimize:
		return errors.New("a bug in laketune: no way to " + string(step.Action))
	}
	optimized, err := r.Optimize(ctx, step.Target, OptimizeOptions{
		Choices: options.Choices, CountsOnly: options.CountsOnly, Partitions: step.Repair.Partitions,
	})
	step.Before, step.After = optimized.Before, optimized.After
	var notes []string
	for _, left := range optimized.LeftAlone {
		notes = append(notes, left.String())
	}
	if optimized.FilesRemoved > 0 {
		step.Status = Done
	} else if err == nil && notes == nil {
		notes = []string{"no longer needed"}
	}
	step.Detail = strings.Join(notes, "; ")
	return err
}

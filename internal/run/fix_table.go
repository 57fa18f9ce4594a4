package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
)

const (
	notNeeded    = "no longer needed"
	outOfTime    = "the time budget ran out"
	windowClosed = "the maintenance window closed"
)

// Needless reports whether the step was skipped because the table no longer called for it.
func (s FixedStep) Needless() bool { return s.Status == Skipped && s.Detail == notNeeded }

// tableRepair is the part of a fix that concerns one table.
type tableRepair struct {
	Runner
	planned *PlanResult
	options FixOptions
	table   plan.Table

	state  tableState
	before *TableBefore
	// pending holds the planned steps that are not yet in steps.
	pending []plan.Step
	steps   []FixedStep
}

// run checks the table again before its first step and after each change, and does only what still holds. Unless the
// plan is binding it also does what its own steps have made due, so that another fix finds nothing to do.
// inTime is ctx with the time budget and the end of the maintenance window.
func (t *tableRepair) run(ctx, inTime context.Context) error {
	if inTime.Err() != nil {
		t.skip(whyLate(inTime), func(plan.Step) bool { return true })
		return nil
	}
	if err := t.look(ctx); err != nil {
		return err
	}
	snapshot := t.state.snapshot
	if snapshot.Metadata.ID != t.table.ID || snapshot.Version < t.table.Version {
		return refusal.New("the table was replaced after the plan was made: plan again")
	}
	t.before = &TableBefore{t.table.Target.Subject(), snapshot.Version, map[string]string{}}
	maps.Copy(t.before.Properties, snapshot.Metadata.Configuration)
	var approved []plan.Step
	if t.planned.binding {
		approved = t.table.Steps
	}
	for _, action := range finding.Actions {
		for _, step := range t.state.steps(t.planned.Options, approved) {
			if step.Action == action && !t.attend(ctx, inTime, step) {
				t.skip("an earlier step failed", func(plan.Step) bool { return true })
				return nil
			}
		}
		t.skip(notNeeded, func(step plan.Step) bool { return step.Action == action })
	}
	return nil
}

func (t *tableRepair) look(ctx context.Context) (err error) {
	checked := CheckedTable{Subject: t.table.Target.Subject(), target: t.table.Target, rule: t.Policy.For(t.table.Target)}
	if err = checked.diagnose(ctx, t.table.Choices, t.table.Deep); err == nil {
		t.state, err = stateOf(ctx, checked)
	}
	return err
}

// attend deals with a step that the table calls for now, and reports whether it is safe to go on.
func (t *tableRepair) attend(ctx, inTime context.Context, step plan.Step) bool {
	i := slices.IndexFunc(t.pending, step.SameWork)
	if i < 0 && (t.planned.binding || !step.Runs()) {
		return true
	}
	work := task{Step: step, now: time.Now()}
	var approved *plan.Step
	if t.planned.binding {
		approved = &t.pending[i]
		if created := t.planned.Saved.Created; created.Before(work.now) {
			work.now = created
		}
	}
	err := t.state.size(ctx, &work, approved)
	if err == nil && !work.needed() {
		return true
	}
	fixed := FixedStep{Step: work.Estimated(), Status: Skipped, Detail: work.Held}
	switch {
	case err != nil || work.Held != "":
	case inTime.Err() != nil && ctx.Err() == nil:
		fixed.Detail = whyLate(inTime)
	default:
		err = t.carryOut(ctx, inTime, work, &fixed)
	}
	fixed.fail(err)
	t.steps = append(t.steps, fixed)
	t.pending = slices.DeleteFunc(slices.Clone(t.pending), step.SameWork)
	return fixed.Status != Failed
}

func (t *tableRepair) carryOut(ctx, inTime context.Context, work task, fixed *FixedStep) error {
	// A rewrite that is cut short keeps its finished bins. The other steps are brief, and better finished.
	if !work.Rewrites() {
		inTime = ctx
	}
	done, err := t.perform(inTime, work, t.options)
	if fixed.Detail = done.detail; inTime.Err() != nil && ctx.Err() == nil && onlyTimedOut(err) {
		fixed.Detail, err = whyLate(inTime), nil
	}
	if !done.changed {
		if err == nil {
			fixed.Detail = cmp.Or(fixed.Detail, notNeeded)
		}
		return err
	}
	fixed.Status, fixed.Before, fixed.Deleted = Done, t.state.totals(), done.deleted
	if lookErr := t.look(ctx); lookErr != nil {
		return cmp.Or(err, lookErr)
	}
	if fixed.After = t.state.totals(); work.Rewrites() {
		fixed.SkippingAfter = t.state.Profile.Skipping
	}
	return err
}

// errWindowClosed is a deadline too, since some clients give a context's cause as their error.
var errWindowClosed = fmt.Errorf("%s: %w", windowClosed, context.DeadlineExceeded)

func whyLate(inTime context.Context) string {
	if errors.Is(context.Cause(inTime), errWindowClosed) {
		return windowClosed
	}
	return outOfTime
}

func onlyTimedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, delta.ErrOutcomeUnknown)
}

func (t *tableRepair) skip(why string, chosen func(plan.Step) bool) {
	for _, step := range t.pending {
		if chosen(step) {
			t.steps = append(t.steps, FixedStep{Step: step.Estimated(), Status: Skipped, Detail: why})
		}
	}
	t.pending = slices.DeleteFunc(slices.Clone(t.pending), chosen)
}

// abandon gives an error that ended the whole repair to the first step that it kept from running.
func (t *tableRepair) abandon(err error) {
	if err == nil {
		return
	}
	first := len(t.steps)
	t.skip("", func(plan.Step) bool { return true })
	t.steps[min(first, len(t.steps)-1)].fail(err)
}

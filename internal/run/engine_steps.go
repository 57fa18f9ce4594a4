package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
)

// routed gives the steps their engines. Approved is nil unless the plan is binding.
func (s tableState) routed(steps []plan.Step, options PlanOptions, approved []plan.Step) []plan.Step {
	return routingUnder(options.Routing, s.rule).Route(steps, plan.Setting{
		Table: s.target, WantsVOrder: wantsVOrder(s.Profile.Choices, &s.snapshot.Metadata), Budget: options.Budget, Approved: approved,
	})
}

// prepareHandover settles a task for Spark or Fabric, and spells it in SQL. It may bring a vacuum back here.
func (s tableState) prepareHandover(ctx context.Context, task *task, approved *plan.Step) error {
	if task.Engine == finding.Local || s.target.CheckWritable() != nil {
		return nil
	}
	job := engine.Job{Table: s.target, Action: task.Action, Properties: task.Properties}
	switch task.Action {
	case finding.Optimize, finding.Purge:
		work, err := prepareRewrite(ctx, s.target, task.delegatedOptions(), task.Route())
		if err != nil {
			return err
		}
		job, task.Files, task.Bytes = work.job, max(task.Files, int64(len(work.due))), max(task.Bytes, work.due.bytes())
		task.Guard(plan.Busy(s.Profile.Writes.Changes), approved)
		if s.Profile.MixedOrders && task.Action == finding.Optimize {
			task.Held = "its partitions are sorted by different columns, which only --engine local keeps"
			return nil
		}
	case finding.SetProperties:
		if approved != nil {
			task.Confine(*approved)
		}
	case finding.Vacuum:
		dry, vacuum, route, err := rehearseVacuum(ctx, s.target, task.vacuumOptions(true), task.Route())
		if refusal.Is(err) {
			task.Refused, task.Delegated, task.WhyNotLocal = true, false, err.Error()
			return nil
		}
		if err != nil {
			return err
		}
		if job, task.Files, task.Bytes = vacuum, dry.FilesDeleted, dry.BytesDeleted; route.Engine == finding.Local {
			task.Follow(route)
			task.Refused = false
			return nil
		}
		if approved != nil {
			task.Confine(*approved)
		}
	default:
		return nil
	}
	task.Statement = job.Script(task.Engine)
	return nil
}

func (t *task) delegatedOptions() OptimizeOptions {
	options := t.optimizeOptions()
	// Their plain OPTIMIZE would undo a Z-order.
	if t.order != nil && !t.order.Liquid && !options.Purge {
		options.ZOrder = t.order.Paths()
	}
	options.VOrder, options.toleratedShare = t.VOrder && slices.Contains(t.Checks, "vorder"), health.VOrderTolerance
	if t.sorts && t.order != nil && !t.order.Liquid { // An engine remembers clustering columns, but not a Z-order.
		options.ZOrder = t.order.Paths()
	}
	return options
}

func (r Runner) performVacuum(ctx context.Context, task task) (performed, error) {
	result, err := r.vacuumBy(ctx, task.table, task.vacuumOptions(false), task.Route())
	done := deletion(result.FilesDeleted, result.BytesDeleted)
	for _, note := range result.Notes {
		if done.changed {
			done.detail = strings.TrimSpace(done.detail + " " + note)
		}
	}
	return done, err
}

func (r Runner) performElsewhere(ctx context.Context, task task) (performed, error) {
	if task.Rewrites() {
		result, err := r.optimizeElsewhere(ctx, task.table, task.delegatedOptions(), task.Route())
		return performed{changed: result.FilesRemoved > 0}, err
	}
	snapshot, err := task.table.Snapshot(ctx)
	if err == nil {
		err = r.hand(ctx, task.Engine, engine.Job{Table: task.table, Metadata: &snapshot.Metadata, Action: task.Action, Properties: task.Properties})
	}
	if err == nil {
		snapshot, err = task.table.Snapshot(ctx)
	}
	if err != nil {
		return performed{}, err
	}
	for key, value := range task.Properties {
		if set, _ := snapshot.Metadata.Property(key); set != value {
			return performed{}, fmt.Errorf("%s reported success, but %s is not %s", task.Engine, key, value)
		}
	}
	return performed{changed: true}, nil
}

package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
)

var errElsewhere = errors.New("the work is for another engine")

// OptimizeAnywhere is Optimize on the engine that the work calls for.
func (r Runner) OptimizeAnywhere(ctx context.Context, table target.Table, options OptimizeOptions) (result OptimizeResult, err error) {
	if table.CheckWritable() != nil { // Optimize knows whether to speak of this, or of there being no table.
		return r.Optimize(ctx, table, options)
	}
	options.Choices, _ = table.Complete(ctx, choicesFor(options.Choices, r.Policy.For(table)))
	if options.Choices.ZOrder != "" && options.ZOrder == nil && !options.Purge {
		snapshot, err := table.Snapshot(ctx)
		if err != nil {
			return result, err
		}
		if order, _ := facts.WantedOrder(snapshot, options.Choices); order != nil {
			options.ZOrder = order.Paths()
		}
	}
	routing, need := r.routingFor(table), plan.Need{Table: table}
	if options.VOrder {
		need.MustVOrder = "only Fabric can write V-Order"
	}
	route := routing.Choose(need)
	if route.Engine == finding.Local {
		result, route, err = r.optimizeIfLocal(ctx, need, options)
	}
	if route.Engine != finding.Local {
		result, err = r.optimizeElsewhere(ctx, table, options, route)
	}
	result.Engine, result.EngineReason = route.Engine, route.Why
	if result.FilesRemoved > 0 && !options.DryRun {
		r.engines().noteChange(table)
	}
	return result, err
}

// optimizeIfLocal chooses the engine from the local one's own selection of files, so that the log is read just once.
func (r Runner) optimizeIfLocal(ctx context.Context, need plan.Need, options OptimizeOptions) (OptimizeResult, plan.Route, error) {
	routing, route := r.routingFor(need.Table), plan.Route{}
	options.admit = func(selected selection) error {
		if route.Engine != "" { // After a conflict, the work stays where it began.
			return nil
		}
		need.Bytes = layout.Estimate(selected.bins, selected.rules.Target).Bytes
		need.WantsVOrder = wantsVOrder(options.Choices, &selected.snapshot.Metadata)
		if _, noFabric := need.Table.Lakehouse(); selected.leftAlone[layout.VOrdered].Files > 0 && noFabric == nil {
			need.WantsVOrder = layout.VOrdered.WhyLeftAlone()
		}
		if route = routing.Choose(need); route.Engine != finding.Local {
			return errElsewhere
		}
		return nil
	}
	result, err := r.Optimize(ctx, need.Table, options)
	if route.Engine == "" && refusal.Is(err) {
		if snapshot, unread := need.Table.Snapshot(ctx); unread == nil && snapshot.CheckSupported(delta.OpRewrite) != nil {
			need.Obstacle, need.WantsVOrder = err.Error(), wantsVOrder(options.Choices, &snapshot.Metadata)
			route = routing.Choose(need)
		}
	}
	route.Engine = cmp.Or(route.Engine, finding.Local)
	if slices.ContainsFunc(result.LeftAlone, func(left LeftAlone) bool { return left.Reason == layout.VOrdered.WhyLeftAlone() }) {
		if rest, unread := prepareRewrite(ctx, need.Table, options, plan.Route{Engine: finding.Fabric, VOrder: true}); unread == nil {
			result.Statement = rest.job.Script(finding.Fabric)
		}
	}
	return result, route, err
}

// optimizeElsewhere hands a rewrite over and reads the table for what came of it.
func (r Runner) optimizeElsewhere(ctx context.Context, table target.Table, options OptimizeOptions, route plan.Route) (OptimizeResult, error) {
	started := time.Now()
	work, err := prepareRewrite(ctx, table, options, route)
	if err != nil {
		return OptimizeResult{}, err
	}
	result := OptimizeResult{
		Subject: table.Subject(), Version: work.totals.Version, Rows: new(int64), TargetSize: work.target, SortedBy: []string{},
		LeftAlone: []LeftAlone{}, Dropped: []string{}, Before: &work.totals, DryRun: options.DryRun,
		Handled: Handled{Statement: work.job.Script(route.Engine)},
	}
	if err := work.keepVOrder(ctx, route.Engine); err != nil {
		return result, err
	}
	switch result.Statement = work.job.Script(route.Engine); {
	case options.DryRun:
		work.estimate(&result)
	case route.Absent != "":
		err = refusal.New("%s", route.Unmet(result.Statement))
	case work.idle():
		result.After = &work.totals
	default:
		err = r.hand(ctx, route.Engine, work.job)
		if ctx.Err() == nil && !refusal.Is(err) { // A job that has failed may have committed a part.
			err = cmp.Or(err, work.confirm(ctx, route.Engine, &result))
		}
	}
	result.Seconds = time.Since(started).Seconds()
	return result, err
}

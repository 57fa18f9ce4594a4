package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/maintain"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// VacuumAnywhere is Vacuum after a refresh of the Direct Lake models that read the table. It runs here, unless the
// user has named an engine and that engine would delete just what we would.
func (r Runner) VacuumAnywhere(ctx context.Context, table target.Table, options maintain.VacuumOptions) (VacuumResult, error) {
	options.AtLeast = r.Policy.For(table).Retention
	result, err := r.vacuumBy(ctx, table, options, r.routingFor(table).Choose(plan.Need{Table: table}))
	if result.FilesDeleted > 0 && !options.DryRun {
		r.engines().noteChange(table)
	}
	return result, err
}

func (r Runner) vacuumBy(ctx context.Context, table target.Table, options maintain.VacuumOptions, route plan.Route) (result VacuumResult, err error) {
	if err := table.CheckWritable(); err != nil {
		return result, err
	}
	var notes []string
	var job engine.Job
	defer func() {
		result.Subject, result.Notes = table.Subject(), append(result.Notes, notes...)
		if result.Engine, result.EngineReason = route.Engine, route.Why; route.Engine != finding.Local && err == nil {
			result.Statement = job.Script(route.Engine)
		}
	}()
	options.Now = cmp.Or(options.Now, time.Now())
	models, unknown := table.DirectLakeModels(ctx)
	if unknown != "" {
		notes = append(notes, unknown+" A model that has not been refreshed within the retention fails once its files are gone.")
	}
	if route.Engine == finding.Local && len(models) == 0 {
		return r.Vacuum(ctx, table, options)
	}
	dry, job, route, err := rehearseVacuum(ctx, table, options, route)
	switch {
	case err != nil || options.DryRun:
		return VacuumResult{VacuumResult: dry}, err
	case route.Absent != "":
		return result, refusal.New("%s", route.Unmet(job.Script(route.Engine)))
	case dry.FilesDeleted == 0:
		return VacuumResult{VacuumResult: maintain.VacuumResult{VacuumPlan: dry.VacuumPlan}}, nil
	}
	if err := table.CheckDelegable(); err != nil {
		return result, err
	}
	if err := r.engines().refreshModels(ctx, table, models, options.Now.Add(-job.Retain)); err != nil {
		return result, err
	}
	for _, model := range models {
		notes = append(notes, "The Direct Lake model "+model.DisplayName+" was refreshed first.")
	}
	if route.Engine == finding.Local {
		return r.Vacuum(ctx, table, options)
	}
	if err := r.hand(ctx, route.Engine, job); err != nil {
		return result, err
	}
	result.VacuumResult, err = confirmVacuum(ctx, table, options, dry, route.Engine)
	return result, err
}

// rehearseVacuum makes a dry run, and keeps the vacuum here if another engine could delete something else.
func rehearseVacuum(
	ctx context.Context, table target.Table, options maintain.VacuumOptions, route plan.Route,
) (dry maintain.VacuumResult, job engine.Job, _ plan.Route, err error) {
	options.DryRun, options.Neighbours = true, table.Neighbours
	if dry, err = maintain.Vacuum(ctx, table.Table, options); err != nil {
		return dry, job, route, err
	}
	job = engine.Job{Table: table, Action: finding.Vacuum, Retain: time.Duration(dry.RetentionSeconds * float64(time.Second))}
	if route.Engine == finding.Local {
		return dry, job, route, nil
	}
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return dry, job, route, err
	}
	job.Metadata = &snapshot.Metadata
	own, err := snapshot.Metadata.DeletedFileRetention()
	why := dry.Hazard
	switch {
	case options.SpareOrphans:
		why = "it would delete orphans too, which takes --deep"
	case options.Lite:
		why = "it is a lite one"
	case job.Retain != own:
		why = "the retention is not the table's own"
	case own < maintain.SafeRetention:
		why = "the retention is under 7 days"
	case time.Since(options.Now) > time.Hour:
		why = "more files may have expired since the plan was made"
	}
	if why != "" {
		route = plan.Route{Engine: finding.Local, Why: fmt.Sprintf("the vacuum is not handed to %s, because %s", route.Engine, why)}
	}
	return dry, job, route, err
}

// confirmVacuum lists the table again, which fails if a live file is gone.
func confirmVacuum(
	ctx context.Context, table target.Table, options maintain.VacuumOptions, before maintain.VacuumResult, by finding.Engine,
) (maintain.VacuumResult, error) {
	options.DryRun, options.Neighbours = true, table.Neighbours
	after, err := maintain.Vacuum(ctx, table.Table, options)
	if err != nil {
		return maintain.VacuumResult{}, fmt.Errorf("after %s's vacuum, another dry run failed (%w)", by, err)
	}
	result, left := maintain.VacuumResult{VacuumPlan: before.VacuumPlan}, map[string]bool{}
	for _, file := range after.Candidates {
		left[file.Path] = true
	}
	for _, file := range before.Candidates {
		if !left[file.Path] {
			result.FilesDeleted, result.BytesDeleted = result.FilesDeleted+1, result.BytesDeleted+file.Bytes
		}
	}
	if result.FilesDeleted == 0 {
		return result, fmt.Errorf("%s reported success, but deleted none of the %s", by, units.Count(before.FilesDeleted, "unneeded file"))
	}
	if len(left) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%s left %s.", by, units.Count(len(left), "unneeded file")))
	}
	return result, nil
}

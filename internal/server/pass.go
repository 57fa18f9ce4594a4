package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/engine/fabric"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/server/state"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// pass is one run: find what has changed or come due, pick up jobs, check, plan, repair, and check again.
type pass struct {
	*Service
	runner run.Runner
	// acts is false for a run that only checks and plans.
	acts bool
	// known holds every table of the state, and due those that this run attends to, by location.
	known map[string]*state.Table
	due   map[string]*visit
	// progress and events hold what has not yet been saved.
	progress state.Progress
	events   []event

	// mu guards jobs, which leads from a table's location to its last job in Fabric.
	mu   sync.Mutex
	jobs map[string]fabric.InFlight
}

// visit is a table that is due, and its entry in the state.
type visit struct {
	*state.Table
	target target.Table
	// end is read before the check, so that no commit can slip between the two unnoticed.
	end logEnd
	// rests says that the table is backing off.
	rests bool
}

// pass reports whether work is left that waits for a maintenance window.
func (s *Service) pass(ctx context.Context, cause state.Cause, acts bool) (awaitsWindow bool, err error) {
	p := &pass{
		Service: s, runner: s.config.Runner, acts: acts,
		known: map[string]*state.Table{}, due: map[string]*visit{}, jobs: map[string]fabric.InFlight{},
	}
	p.runner.Engines.Fabric.Journal = p.journal
	if p.progress.Run, err = s.store.Begin(cause, state.At(time.Now())); err != nil {
		return false, err
	}
	for _, stage := range []func(context.Context) error{p.load, p.discover, p.resume, p.attend} {
		if ctx.Err() != nil {
			break
		}
		if err := stage(ctx); err != nil {
			return false, err
		}
	}
	if err := p.finish(ctx); err != nil {
		return false, err
	}
	for _, table := range p.known {
		awaitsWindow = awaitsWindow || slices.ContainsFunc(table.Waiting, func(work state.Waiting) bool { return work.Code == action.OutsideWindow })
	}
	return awaitsWindow, s.deliver(ctx)
}

func (p *pass) load(context.Context) error {
	tables, err := p.store.AllTables()
	if err != nil {
		return err
	}
	for i := range tables {
		p.known[tables[i].Location] = &tables[i]
	}
	jobs, err := p.store.Jobs()
	for _, job := range jobs {
		p.jobs[job.Location] = job
	}
	return err
}

// isDue reports whether a table needs a check even if its log is as it was.
func (p *pass) isDue(table *state.Table) bool {
	_, hasJob := p.jobs[table.Location]
	return hasJob || !p.progress.Run.StartedAt.Before(table.DueAt.Time) || table.Failures > 0 && p.progress.Run.Cause == state.ByRequest
}

// discover lists the log of a known table in place of the search's own look at it.
func (p *pass) discover(ctx context.Context) (err error) {
	var unchanged sync.Map
	targets := p.config.Targets
	targets.Directory = &target.Directory{} // It would remember a workspace, or a failure to reach it, for ever.
	targets.Unchanged = func(ctx context.Context, folder target.Table) bool {
		table := p.known[folder.Location]
		if table == nil || table.Mark.Digest == "" || p.isDue(table) ||
			readLogEnd(ctx, folder.Table, table.Mark.Version, p.config.Settings).Mark != table.Mark {
			return false
		}
		unchanged.Store(folder.Location, true)
		return true
	}
	all := targets.Discover(ctx, p.runner.Policy.Targets...)
	if p.progress.Run.Cause == state.ByStart {
		for _, warning := range p.runner.Policy.Unmatched(all) {
			p.config.Log(warning)
		}
	}
	missing, complete := maps.Clone(p.known), true
	for _, found := range p.runner.Policy.Narrow(all) {
		delete(missing, found.Location)
		complete = complete && found.Err == nil
		if _, is := unchanged.Load(found.Location); is {
			p.progress.Run.TablesUnchanged++
		} else if p.due[found.Location], err = p.visit(found); err != nil {
			return err
		}
	}
	for location, table := range missing { // It may lie in a folder that could not be searched.
		if ctx.Err() == nil && (complete || time.Since(table.CheckedAt.Time) > longestAbsence) {
			p.progress.Gone = append(p.progress.Gone, table.ID)
			delete(p.known, location)
		}
	}
	return nil
}

const longestAbsence = 30 * day

func (p *pass) visit(found target.Table) (_ *visit, err error) {
	table := p.known[found.Location]
	if table == nil {
		table = &state.Table{ID: state.TableID(found.Location), Location: found.Location}
		p.known[found.Location] = table
	} else {
		table.Findings, err = p.store.Findings(table.ID)
	}
	table.Name = found.Name
	rests := p.progress.Run.StartedAt.Before(table.RetryAt.Time) && p.progress.Run.Cause != state.ByRequest
	return &visit{Table: table, target: found, rests: rests}, err
}

// listers is how many logs are listed at once, however few the cores: a listing mostly waits.
const listers = 32

func (p *pass) attend(ctx context.Context) error {
	visits := slices.Collect(maps.Values(p.due))
	var listing bug.Group
	listing.SetLimit(listers)
	for _, v := range visits {
		listing.Go(func() error {
			defer bug.Catch(&v.target.Err)
			if v.target.Err == nil {
				if v.end = readLogEnd(ctx, v.target.Table, v.Mark.Version, p.config.Settings); v.end.Digest == "" {
					v.end = readLogEnd(ctx, v.target.Table, 0, p.config.Settings) // It may have been replaced by a shorter one.
				}
			}
			return nil
		})
	}
	_ = listing.Wait() // Each table has its own error.
	checked := p.check(ctx, visits)
	if ctx.Err() != nil {
		return nil
	}
	for _, table := range checked.Tables {
		p.noteCheck(p.due[table.Location], table)
	}
	planned := p.plan(ctx, checked)
	if ctx.Err() != nil { // The next run must find these tables due, and their findings new.
		p.events = nil
		return nil
	}
	p.notePlan(planned)
	p.progress.Run.TablesChecked = int64(len(visits))
	if err := p.save(visits...); err != nil {
		return err
	}
	if err := p.deliver(ctx); err != nil {
		return err
	}
	return p.repair(ctx, planned)
}

func (p *pass) check(ctx context.Context, visits []*visit) run.CheckResult {
	tables := make([]target.Table, len(visits))
	for i, v := range visits {
		tables[i] = v.target
	}
	slices.SortFunc(tables, func(a, b target.Table) int { return strings.Compare(a.Name, b.Name) })
	return p.runner.Check(ctx, tables, run.CheckOptions{Choices: run.ForAll(policy.Choices{})})
}

// save writes the run as it stands, with some tables and the steps and events since the last time.
func (p *pass) save(visits ...*visit) (err error) {
	for _, v := range visits {
		p.progress.Tables = append(p.progress.Tables, v.Table)
	}
	if p.config.Webhook != "" && len(p.events) > 0 {
		p.progress.Notice, err = notice(p.progress.Run.ID, p.events)
	}
	if err == nil {
		err = p.store.Save(p.progress)
	}
	p.progress, p.events = state.Progress{Run: p.progress.Run}, nil
	return err
}

func (p *pass) finish(ctx context.Context) error {
	if p.config.RefreshSQLEndpoints && ctx.Err() == nil {
		if _, err := p.runner.Engines.Readers.SQLEndpoints(ctx); err != nil && ctx.Err() == nil {
			p.noteError(state.TableError{Error: (&run.Problem{Err: err}).String()})
		}
	}
	ran := &p.progress.Run
	switch ran.FinishedAt = state.At(time.Now()); {
	case ctx.Err() != nil:
		ran.Status = state.Interrupted
	case ran.Failures > 0:
		ran.Status = state.Failed
	default:
		ran.Status = state.Done
	}
	p.config.Log(fmt.Sprintf("run %d %s: %s checked, %s unchanged, %s done, %s", ran.ID, ran.Status,
		units.Count(ran.TablesChecked, "table"), units.Number(ran.TablesUnchanged), units.Count(ran.StepsDone, "step"),
		units.Count(ran.Failures, "failure")))
	return p.save()
}

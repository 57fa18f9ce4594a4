package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/spark"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/triage"
)

// TriageOptions are the inputs of a triage. Each may be missing.
type TriageOptions struct {
	Tables                   []target.Table
	Logs, Settings, Sessions []string
	// Since is how far back the tables are compared.
	Since    time.Duration
	Deep     bool
	Config   SettingsOptions
	Capacity CapacityOptions
}

// TriageResult is a verdict, with what changed and what could not be read.
type TriageResult struct {
	triage.Verdict
	// Changes holds the tables that had a commit in the period.
	Changes []TableChanges `json:"changes"`
	Notes   []string       `json:"notes"`
	Errors  []InputError   `json:"errors"`
}

// TableChanges is what became of one table.
type TableChanges struct {
	Subject
	triage.Period
	CommitCount int               `json:"commits"`
	Findings    []finding.Finding `json:"findings"`
}

// InputError says what went wrong with one input.
type InputError struct {
	Input   triage.Input `json:"input"`
	Subject string       `json:"subject"`
	Error   *Problem     `json:"error"`
}

// inquiry is a triage under way.
type inquiry struct {
	TriageResult
	given  []triage.Input
	causes []triage.Cause
}

func (q *inquiry) add(input triage.Input, subject string, findings []finding.Finding) {
	if !slices.Contains(q.given, input) {
		q.given = append(q.given, input)
	}
	for _, found := range findings {
		q.causes = append(q.causes, triage.Cause{Input: input, Subject: subject, Finding: found})
	}
}

// failed records an error, if there is one.
func (q *inquiry) failed(input triage.Input, subject string, err error) bool {
	if err != nil {
		q.Errors = append(q.Errors, InputError{input, subject, problem(err)})
	}
	return err != nil
}

// Triage runs the checks on whatever it is given. One bad input never stops the others.
func (r Runner) Triage(ctx context.Context, access target.Access, symptom *triage.Symptom, options TriageOptions) TriageResult {
	q := &inquiry{TriageResult: TriageResult{Changes: []TableChanges{}, Notes: []string{}, Errors: []InputError{}}}
	if len(options.Tables) > 0 {
		choices := options.Config.Choices
		choices.Consumer = cmp.Or(choices.Consumer, symptom.Consumer)
		options.Config.Tables = r.Check(ctx, options.Tables, CheckOptions{Choices: ForAll(choices), Deep: options.Deep || symptom.Deep}).Tables
		q.addTables(ctx, options.Config.Tables, options.Since)
	}
	var logs []*eventlog.Application
	if len(options.Logs) > 0 {
		var errs []LogError
		logs, errs = r.ReadEventLogs(ctx, access, options.Logs)
		for _, failure := range errs {
			q.failed(triage.Logs, failure.Location, failure.Error.Err)
		}
		for _, log := range slices.Backward(logs) {
			q.addRun(log)
		}
	}
	if len(options.Settings)+len(logs) > 0 {
		if g, err := r.gatherSettings(ctx, access, options.Settings); !q.failed(triage.Settings, "", err) {
			if g.logs = append(g.logs, logs...); symptom.Use != "" {
				options.Config.presumed = settings.Workload{Uses: []settings.Use{symptom.Use}, Basis: settings.Stated}
			}
			// Settings that the user gave may be newer than a run that is only here for its stages.
			if len(options.Settings) == 0 || len(g.logs) > len(logs) {
				g.addLatestLog()
			}
			if q.add(triage.Settings, "", g.diagnose(options.Config).Findings); len(options.Settings) > 0 {
				q.Notes = append(q.Notes, g.notes...)
			} else { // A log shows neither defaults, nor the pool, nor libraries, so settings are still worth asking for.
				q.given = slices.DeleteFunc(q.given, func(input triage.Input) bool { return input == triage.Settings })
			}
		}
	}
	if len(options.Sessions) > 0 {
		options.Capacity.SKU, options.Capacity.Period = string(options.Config.Choices.SKU), options.Since
		if report, err := r.Capacity(ctx, access, options.Sessions, options.Capacity); !q.failed(triage.Sessions, "", err) {
			q.add(triage.Sessions, "", report.Findings)
			q.Notes = append(q.Notes, report.Notes...)
		}
	}
	q.Verdict = symptom.Judge(q.given, q.causes)
	return q.TriageResult
}

// addRun folds each symptom into its cause, which comes before it.
func (q *inquiry) addRun(log *eventlog.Application) {
	q.add(triage.Logs, log.ID, nil)
	for _, found := range spark.Diagnose(log, 0) {
		if found.CausedBy == nil {
			q.add(triage.Logs, log.ID, []finding.Finding{found.Finding})
		} else {
			cause := &q.causes[len(q.causes)-1]
			cause.Explains = append(cause.Explains, found.Check)
		}
	}
	for _, why := range log.Partial {
		q.Notes = append(q.Notes, fmt.Sprintf("The log of %s is partial: %s", log.ID, why))
	}
}

func (q *inquiry) addTables(ctx context.Context, checked []CheckedTable, since time.Duration) {
	var tables []CheckedTable
	var targets []target.Table
	for _, table := range checked {
		if table.Error != nil {
			q.failed(triage.Tables, table.Name, table.Error.Err)
			continue
		}
		q.add(triage.Tables, table.Name, table.Findings)
		tables, targets = append(tables, table), append(targets, table.target)
	}
	if since == 0 {
		return
	}
	changes, notes, start := make([]TableChanges, len(tables)), make([]string, len(tables)), time.Now().Add(-since)
	for i, err := range inParallelBy(ctx, readersFor(targets), len(tables), func(i int) (err error) {
		changes[i], notes[i], err = changesOf(ctx, tables[i], start)
		return err
	}) {
		if q.failed(triage.Changes, tables[i].Name, err) {
			continue
		}
		if q.add(triage.Changes, tables[i].Name, changes[i].Findings); changes[i].CommitCount > 0 {
			q.Changes = append(q.Changes, changes[i])
		}
		if notes[i] != "" {
			q.Notes = append(q.Notes, tables[i].Name+": "+notes[i])
		}
	}
	if len(q.Changes) == 0 && slices.Contains(q.given, triage.Changes) {
		q.Notes = append(q.Notes, "No table has had a commit in the last "+finding.Span(since)+".")
	}
}

// maxComparedCommits bounds the log that is read of one table.
const maxComparedCommits = 16384

// commitsSince gives them oldest first. It reads ever more of the log until it meets an older one.
func commitsSince(ctx context.Context, table target.Table, start time.Time) (commits []delta.Commit, cut bool, err error) {
	for limit := 64; ; limit *= 4 {
		if commits, err = table.History(ctx, limit); err != nil {
			return nil, false, err
		}
		older := slices.IndexFunc(commits, func(commit delta.Commit) bool { return commit.Timestamp.Before(start) })
		if older >= 0 {
			commits = commits[:older]
		}
		if cut = len(commits) == limit; !cut || limit >= maxComparedCommits {
			slices.Reverse(commits)
			return commits, cut, nil
		}
	}
}

func changesOf(ctx context.Context, table CheckedTable, start time.Time) (changes TableChanges, note string, err error) {
	commits, cut, err := commitsSince(ctx, table.target, start)
	commits = slices.DeleteFunc(commits, func(commit delta.Commit) bool { return commit.Version > *table.Version })
	if err != nil || len(commits) == 0 {
		return changes, "", err
	}
	if cut {
		note = fmt.Sprintf("only the last %s are compared.", finding.Count(len(commits), "commit"))
	}
	period := triage.Period{Commits: commits, Choices: table.Profile.Choices}
	if period.After, err = stateAt(ctx, table.target, *table.Version); err != nil {
		return changes, "", err
	}
	// A table that is new in the period is compared with its first version.
	version := max(commits[0].Version-1, 0)
	if before, err := stateAt(ctx, table.target, version); err != nil {
		note = fmt.Sprintf("version %d can no longer be read, so only the commits are judged: %v.", version, err)
	} else if period.Before = &before; commits[0].Version == 0 {
		period.Commits = commits[1:]
	}
	return TableChanges{table.Subject, period, len(commits), triage.Compare(&period)}, note, ctx.Err()
}

func stateAt(ctx context.Context, table target.Table, version int64) (triage.State, error) {
	snapshot, err := table.SnapshotAt(ctx, version)
	if err != nil {
		return triage.State{}, err
	}
	totals, err := facts.Sum(ctx, snapshot, 0, nil)
	return triage.State{Totals: totals, Properties: snapshot.Metadata.Configuration}, err
}

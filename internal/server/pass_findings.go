package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/report"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/server/state"
)

// noteCheck takes in the first check of a run.
func (p *pass) noteCheck(v *visit, checked run.CheckedTable) {
	v.Mark, v.Waiting = v.end.Mark, []state.Waiting{}
	if checked.Error != nil { // The findings stay, so that they are not new when the table can be read again.
		v.Health, v.Error, v.CheckedAt = "error", new(checked.Error.String()), state.At(time.Now())
		v.Version, v.Files, v.Bytes, v.Rows, v.DeletedRows = nil, nil, nil, nil, nil
		p.failTable(v, *v.Error)
		return
	}
	if v.Error = nil; v.Failure == nil {
		v.recover()
	}
	p.noteFindings(v, checked)
	v.DueAt = state.At(nextCheck(p.progress.Run.StartedAt.Time, v.end.lastCommit, checked.Profile))
	if _, unreached := v.target.Lakehouse(); v.target.InOneLake() && v.target.Owner() == "" && cmp.Or(unreached, v.target.CheckWritable()) != nil {
		v.dueBy(time.Now().Add(outageRest)) // The check lacked what Fabric knows, and its steps have no engine.
	}
	if v.FutileVOrder != v.stamp() {
		v.FutileVOrder = ""
	}
}

func (p *pass) noteFindings(v *visit, checked run.CheckedTable) {
	v.Version, v.Files, v.Bytes, v.Rows, v.DeletedRows = checked.Version, checked.Files, checked.Bytes, checked.Rows, checked.DeletedRows
	v.Health, v.CheckedAt = cmp.Or(finding.Worst(checked.Findings).String(), "healthy"), state.At(time.Now())
	earlier := v.Findings
	v.Findings = nil
	for _, found := range checked.Findings {
		kept := state.Finding{
			Check: found.Check, Severity: found.Severity.String(), Message: found.Message, Remedy: found.Remedy,
			Evidence: map[string]json.RawMessage{}, Since: v.CheckedAt,
		}
		for name, figure := range found.Evidence {
			kept.Evidence[name], _ = json.Marshal(figure) // One that is not a number becomes null.
		}
		if i := slices.IndexFunc(earlier, func(old state.Finding) bool { return old.Check == kept.Check && old.Severity == kept.Severity }); i >= 0 {
			kept.Since = earlier[i].Since
		} else if found.Severity == finding.Critical {
			p.events = append(p.events, event{Kind: criticalFinding, Table: v.Name, Location: v.Location, Check: found.Check, Message: found.Message})
		}
		v.Findings = append(v.Findings, kept)
	}
}

// stamp stands for a table as it was when it was last checked.
func (v *visit) stamp() string { return stamp(*v.Version, *v.Bytes) }

func stamp(version, bytes int64) string { return fmt.Sprint(version, " ", bytes) }

// dueBy brings the table's next check forward.
func (v *visit) dueBy(moment time.Time) {
	if moment.Before(v.DueAt.Time) {
		v.DueAt = state.At(moment)
	}
}

// failTable takes in a failure that belongs to no step. While the table is backing off, that is no news.
func (p *pass) failTable(v *visit, message string) {
	if !v.rests {
		p.noteError(state.TableError{Table: v.Name, Location: v.Location, Error: message})
		p.backOff(v)
	}
	v.DueAt = v.RetryAt
}

func (p *pass) backOff(v *visit) {
	v.Failures++
	v.RetryAt = state.At(nextAttempt(p.runner.Policy.Calendar, p.progress.Run.StartedAt.Time, v.Failures))
	v.DueAt, v.rests = v.RetryAt, true
}

func (v *visit) recover() { v.Failures, v.Failure, v.RetryAt, v.rests = 0, nil, state.Time{}, false }

// keptErrors bounds a run's record when a whole store is out of reach.
const keptErrors = 20

func (p *pass) noteError(failure state.TableError) {
	if ran := &p.progress.Run; len(ran.Errors) < keptErrors {
		ran.Errors = append(ran.Errors, failure)
	}
	p.noteFailure(event{Table: failure.Table, Location: failure.Location, Message: failure.Error})
}

func (p *pass) noteFailure(failure event) {
	failure.Kind = failed
	p.progress.Run.Failures++
	p.events = append(p.events, failure)
	p.config.Log(cmp.Or(report.Safe(failure.Table), "SQL endpoint") + ": " + failure.Message)
}

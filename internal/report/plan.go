package report

import (
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/run"
)

// Plan shows the steps that a fix would take.
func (s *Screen) Plan(result run.PlanResult) {
	if len(result.Steps) == 0 {
		s.Line("%s; nothing to do.", checked(result.TablesChecked, result.Errors))
		return
	}
	var rows [][]any
	for _, step := range result.Steps {
		rows = append(rows, []any{
			step.Table, step.Action, step.Engine, number(step.Files), size(step.Bytes),
			"~" + number(step.ExpectedFiles), step.Reason,
		})
	}
	s.grid([]string{"TABLE", "ACTION", "ENGINE", ">FILES", ">SIZE", ">BECOME", "REASON"}, rows)
	s.Line("")
	for _, step := range result.Steps {
		if step.WhyNotLocal != "" {
			s.Line("%s is left to %s: %s", bold(step.Table), step.Engine, step.WhyNotLocal)
		}
	}
	s.Line("%s; %s. Figures after ~ are estimates.",
		checked(result.TablesChecked, result.Errors), finding.Count(len(result.Steps), "step"))
}

var statusStyles = map[run.Status]func(string) styled{run.Done: green, run.Skipped: faint, run.Failed: red, run.Refused: yellow}

// Fix shows what came of each step.
func (s *Screen) Fix(result run.FixResult) {
	if len(result.Steps) == 0 {
		s.Plan(run.PlanResult{TablesChecked: result.TablesChecked, Errors: result.Errors})
		return
	}
	var rows [][]any
	done := 0
	for _, step := range result.Steps {
		row := []any{step.Table, step.Action, statusStyles[step.Status](string(step.Status))}
		for _, figure := range totalsFigures {
			row = append(row, change(step.Before, step.After, figure.spell))
		}
		rows = append(rows, row)
		if step.Status == run.Done {
			done++
		}
	}
	s.grid([]string{"TABLE", "ACTION", "STATUS", ">FILES", ">SIZE", ">ROWS", ">VERSION"}, rows)
	s.Line("")
	for _, step := range result.Steps {
		if step.Detail != "" {
			s.Line("%s: %s", bold(step.Table), step.Detail)
		}
	}
	s.Line("%s; %s of %s done.", checked(result.TablesChecked, result.Errors), done, finding.Count(len(result.Steps), "step"))
}

func change(before, after *facts.Totals, spell func(facts.Totals) string) string {
	if before == nil || after == nil {
		return unknown
	}
	if spell(*before) == spell(*after) {
		return spell(*after)
	}
	return spell(*before) + " → " + spell(*after)
}

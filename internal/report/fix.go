package report

import (
	"fmt"
	"slices"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/units"
)

var statusStyles = map[run.Status]func(string) styled{run.Done: green, run.Skipped: faint, run.Failed: red, run.Refused: yellow}

// Fix shows the result of each step.
func (s *Screen) Fix(result run.FixResult) {
	var rows [][]any
	done := 0
	for _, step := range result.Steps {
		row := []any{step.Table, step.Action.Name, statusStyles[step.Status](string(step.Status))}
		for _, figure := range totalsFigures {
			row = append(row, change(step.Before, step.After, figure.format))
		}
		rows = append(rows, row)
		if step.Status == run.Done {
			done++
		}
	}
	outcome := noStepsReason(result.OverBudget)
	if rows != nil {
		s.grid([]string{"TABLE", "ACTION", "STATUS", ">FILES", ">SIZE", ">ROWS", ">VERSION"}, rows)
		s.Line("")
		s.remarks(len(rows), func(i int) (plan.Step, []string) { return result.Steps[i].Step, remarksOnFixed(result.Steps[i]) })
		outcome = fmt.Sprintf("%d of %s done", done, units.Count(len(rows), "step"))
	}
	s.Line("%s; %s.", checked(result.TablesChecked, result.Errors), outcome)
	for _, sentence := range slices.Concat(overBudget(result.OverBudget), withoutSteps(result.FindingsWithoutSteps), result.Notes) {
		s.paragraph("", sentence)
	}
}

func remarksOnFixed(step run.FixedStep) []string {
	remarks := append(stepDetails(step.Step), skippingRemark(step.Skipping, step.SkippingAfter)...)
	if remark := step.Remark(); remark != "" && step.Runs() {
		remarks = append(remarks, remark)
	}
	if step.Deleted != nil {
		remarks = append(remarks, "deleted "+filesOf(step.Deleted.Files, step.Deleted.Bytes))
	}
	if step.Detail != "" {
		remarks = append(remarks, step.Detail)
	}
	return remarks
}

func change(before, after *facts.Totals, format func(facts.Totals) string) string {
	if before == nil || after == nil {
		return unknown
	}
	if format(*before) == format(*after) {
		return format(*after)
	}
	return format(*before) + " → " + format(*after)
}

package report

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/diagnose/settingsdiag"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/settings"
	"github.com/laketune/laketune/internal/units"
)

// Settings shows the effective values, the findings, and the changes that would clear them.
func (s *Screen) Settings(result settingsdiag.Result) {
	var rows [][]any
	for _, value := range result.Effective {
		rows = append(rows, []any{value.Key, optional(value.Value, plain), faint(value.Source)})
	}
	if result.Runtime != nil {
		s.Line("Runtime %s", *result.Runtime)
	}
	s.grid([]string{"KEY", "VALUE", "FROM"}, rows)
	if workload := result.Workload; workload != nil {
		s.Line("")
		s.Line("Workload: %s (%s). Recommended profile: %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(workload.Uses), "[]"), " ", ", "),
			workload.Basis, bold(strings.Join(result.Profiles, " and, in a separate environment, ")))
	}
	s.findingList(result.Findings)
	if len(result.Changes) > 0 {
		s.Line("")
		s.SettingChanges(result.Changes)
	}
	s.noteList(result.Notes)
	if result.Applied {
		s.Line("")
		s.Line("%s", green(fmt.Sprintf("Published %s to %s. The values above are those from before.",
			units.Count(len(result.Changes), "change"), result.Environment())))
	}
}

// SettingChanges shows each property before and after.
func (s *Screen) SettingChanges(changes []settings.Change) {
	var rows [][]any
	for _, change := range changes {
		rows = append(rows, []any{change.Key, optional(change.From, plain), optional(change.To, plain), faint(change.Check)})
	}
	s.grid([]string{"CHANGE", "FROM", "TO", "FOR"}, rows)
}

func (s *Screen) findingList(findings []finding.Finding) {
	for _, found := range findings {
		s.findingAbout("", found)
	}
	if len(findings) == 0 {
		s.Line("")
		s.Line("%s", green("No findings."))
	}
}

func (s *Screen) findingAbout(subject string, found finding.Finding) {
	s.Line("")
	if subject != "" {
		subject = "  " + subject
	}
	s.Line("%s  %s%s", coloured(found.Severity.String()), bold(found.Check), subject)
	s.paragraph("  ", found.Message)
	s.Line("  %s %s", faint("remedy:"), found.Remedy) // Unwrapped, so that it can be copied.
}

func (s *Screen) noteList(notes []string) {
	if len(notes) > 0 {
		s.Line("")
	}
	for _, note := range notes {
		s.paragraph(faint("note: "), note)
	}
}

package report

import (
	"strings"

	"github.com/laketune/laketune/internal/finding"
)

const proseWidth = 100

// Checks shows a line for each check.
func (s *Screen) Checks(checks []finding.Doc) {
	var rows [][]any
	for _, check := range checks {
		rows = append(rows, []any{check.Name, check.Summary})
	}
	s.grid([]string{"CHECK", "FINDS"}, rows)
	s.Line("")
	s.Line("laketune explain CHECK says why it matters, and what its thresholds are.")
}

// Explain shows a check's documentation.
func (s *Screen) Explain(check finding.Doc) {
	s.Line("%s: %s", bold(check.Name), check.Summary)
	for paragraph := range strings.SplitSeq(check.Text(proseWidth), "\n\n") {
		s.Line("")
		var rows [][]any
		for line := range strings.SplitSeq(paragraph, "\n") {
			if !strings.HasPrefix(line, "|") {
				s.Line("%s", line)
			} else if !strings.HasPrefix(line, "|-") {
				rows = append(rows, cellsOf(line))
			}
		}
		s.grid(nil, rows)
	}
}

// cellsOf splits a row of a Markdown table.
func cellsOf(line string) (cells []any) {
	for cell := range strings.SplitSeq(strings.Trim(line, "|"), "|") {
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells
}

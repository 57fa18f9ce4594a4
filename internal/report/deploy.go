package report

import "github.com/laketune/laketune/internal/deploy"

// Deployment shows what happened to each item, file and schedule.
func (s *Screen) Deployment(result deploy.Result) {
	var rows [][]any
	for _, change := range result.Changes {
		what := string(change.Change)
		if result.DryRun && change.Change != deploy.Unchanged {
			what = "would be " + what
		}
		rows = append(rows, []any{change.Kind, change.Name, what, change.Detail})
	}
	if rows == nil {
		s.Line("Nothing here was made by laketune fabric deploy.")
	}
	s.grid(nil, rows)
	for _, note := range result.Notes {
		s.paragraph("", note)
	}
	if result.DryRun {
		s.Line("Nothing was changed.")
	}
}

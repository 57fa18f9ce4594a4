package report

import (
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/run"
)

func severity(s finding.Severity) styled {
	if s == 0 {
		return green("healthy")
	}
	return [...]func(string) styled{finding.Info: cyan, finding.Warning: yellow, finding.Critical: red}[s](s.String())
}

// Check shows a line for each table, and then the findings.
func (s *Screen) Check(result run.CheckResult) {
	var rows [][]any
	for _, table := range result.Tables {
		health := severity(finding.Worst(table.Findings))
		if table.Error != nil {
			health = red("error")
		}
		rows = append(rows, []any{
			table.Name, health, optional(table.Files, number), optional(table.Bytes, size), optional(table.Rows, number),
		})
	}
	s.grid([]string{"TABLE", "HEALTH", ">FILES", ">SIZE", ">ROWS"}, rows)
	ailing := 0
	for _, table := range result.Tables {
		for _, found := range table.Findings {
			s.Line("")
			s.Line("%s  %s  %s", bold(table.Name), severity(found.Severity), found.Check)
			s.Line("  %s", found.Message)
			s.Line("  %s %s", faint("remedy:"), found.Remedy)
		}
		if finding.Worst(table.Findings) >= finding.Warning {
			ailing++
		}
	}
	s.Line("")
	s.Line("%s; %s to attend to.", checked(len(result.Tables), result.Errors()), ailing)
}

func checked(tables int, errs []run.TableError) string {
	text := "Checked " + finding.Count(tables-len(errs), "table")
	if len(errs) > 0 {
		text += fmt.Sprintf(" (%d more could not be read)", len(errs))
	}
	return text
}

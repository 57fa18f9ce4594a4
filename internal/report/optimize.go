package report

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/optimize"
	"github.com/laketune/laketune/internal/units"
)

var totalsFigures = []struct {
	name   string
	format func(facts.Totals) string
}{
	{"Files", func(t facts.Totals) string { return number(t.Files) }},
	{"Size", func(t facts.Totals) string { return size(t.Bytes) }},
	{"Rows", func(t facts.Totals) string { return optional(t.Rows, number) }},
	{"Version", func(t facts.Totals) string { return plain(t.Version) }},
}

func filesOf(files, bytes int64) string {
	return fmt.Sprintf("%s (%s)", units.Count(files, "file"), size(bytes))
}

// Optimize shows a table before and after a rewrite, or what a dry run would rewrite.
func (s *Screen) Optimize(result action.OptimizeResult) {
	removed := filesOf(result.FilesRemoved, result.BytesRemoved)
	added := filesOf(result.FilesAdded, result.BytesAdded)
	if len(result.SortedBy) > 0 {
		added += " in the order of " + strings.Join(result.SortedBy, ", ")
	}
	switch {
	case result.FilesRemoved == 0:
		s.Line("%s: nothing to rewrite at version %s.", bold(result.Name), result.Version)
	case result.DryRun:
		s.files(result.Files)
		s.Line("%s: would rewrite %s into an estimated %s. Nothing was changed.", bold(result.Name), removed, added)
	default:
		s.Line("%s: rewrote %s into %s in %s s.", bold(result.Name), removed, added, fmt.Sprintf("%.2f", result.Seconds))
		s.beforeAndAfter(result.Before, result.After)
	}
	for _, remark := range result.Remarks() {
		s.Line("%s", yellow(remark))
	}
	s.placement(result.Placement)
}

func (s *Screen) beforeAndAfter(before, after *facts.Totals) {
	var rows [][]any
	for _, figure := range totalsFigures {
		rows = append(rows, []any{figure.name, optional(before, figure.format), optional(after, figure.format)})
	}
	if before.DeletedRows > 0 && after != nil {
		rows = append(rows, []any{"Deleted rows", number(before.DeletedRows), number(after.DeletedRows)})
	}
	s.Line("")
	s.grid([]string{"", ">BEFORE", ">AFTER"}, rows)
}

func (s *Screen) files(files []optimize.ListedFile) {
	rows := make([][]any, len(files))
	for i, file := range files {
		rows[i] = []any{size(file.Bytes), file.Path}
	}
	s.grid([]string{">SIZE", "FILE"}, rows)
	s.Line("")
}

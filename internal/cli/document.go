package cli

import (
	"os"
	"slices"

	"github.com/laketune/laketune/internal/report"
)

// showDocument is like show, for results that can also be written as CSV, Markdown or HTML.
func showDocument[Result any](
	a *app, result Result, draw func(*report.Screen, Result), document func(Result) report.Document,
) error {
	if slices.Contains(report.Documents, a.format) {
		return document(result).Write(os.Stdout, a.format)
	}
	return show(a, result, draw)
}

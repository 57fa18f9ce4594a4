package report

import "github.com/laketune/laketune/internal/inspect"

// Metrics shows a line for each column.
func (s *Screen) Metrics(result inspect.MetricsResult) {
	var rows [][]any
	for _, metric := range result {
		if metric.Value == nil {
			metric.Value = unknown
		}
		rows = append(rows, []any{faint(metric.Name), metric.Value})
	}
	s.grid(nil, rows)
}

package report

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/spark/workload"
	"github.com/laketune/laketune/internal/units"
)

// workloadSummary returns a sentence on how queries read a table, or "" without a workload.
func workloadSummary(usage *workload.Usage) string {
	switch {
	case usage == nil:
		return ""
	case usage.Queries == 0:
		return "No query of the workload reads it."
	}
	summary := fmt.Sprintf("Read by %s, %s in all; a scan reads %s of the files on average.",
		run.Queries(usage.Queries), size(usage.Bytes), units.Percent(usage.FileShare))
	if len(usage.ClusterBy) > 0 {
		summary += fmt.Sprintf(" Cluster by %s, for %s.", strings.Join(usage.ClusterBy, ", "), run.Queries(usage.ClusterQueries))
	}
	return summary
}

func workloadRows(usage *workload.Usage) (rows [][]any) {
	for _, c := range usage.Columns {
		if c.Partition {
			c.Name += " (partition)"
		}
		rows = append(rows, []any{c.Name, number(c.Queries), optional(c.FileShare, units.Percent), number(c.Wrapped), number(c.Joins)})
	}
	return rows
}

func (s *Screen) workload(usage *workload.Usage) {
	if usage == nil {
		return
	}
	s.Line("")
	s.paragraph("", workloadSummary(usage))
	if len(usage.Columns) > 0 {
		s.grid([]string{"COLUMN", ">QUERIES FILTER", ">FILES READ", ">IN A FUNCTION", ">JOIN"}, workloadRows(usage))
	}
}

func (m *markdown) workload(usage *workload.Usage) {
	if usage == nil {
		return
	}
	m.line("Workload: %s", workloadSummary(usage))
	if len(usage.Columns) > 0 {
		m.grid([]string{"Column", ">Queries filter", ">Files read", ">In a function", ">Join"}, workloadRows(usage))
	}
	m.line("")
}

// hottest returns a sentence that names the table that the most queries read, or "" without a workload.
func hottest(result run.CheckResult) string {
	var most run.CheckedTable
	read := 0
	for _, table := range result.Tables {
		if table.Workload != nil && table.Workload.Queries > 0 {
			read++
			if read == 1 || table.Workload.Queries > most.Workload.Queries {
				most = table
			}
		}
	}
	if read == 0 {
		return ""
	}
	return fmt.Sprintf(" The workload reads %s, and %s most (%s).", units.Count(read, "table"), most.Name, run.Queries(most.Workload.Queries))
}

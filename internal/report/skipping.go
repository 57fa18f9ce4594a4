package report

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/units"
)

func depth(files float64) string { return fmt.Sprintf("%.1f", files) }

func (s *Screen) skipping(skipping *layout.Skipping) {
	if skipping == nil || len(skipping.Columns) == 0 {
		return
	}
	var rows [][]any
	for _, c := range skipping.Columns {
		rows = append(rows, []any{
			c.Column, depth(c.Depth), units.Percent(c.PointShare), units.Percent(c.RangeShare), units.Percent(c.SortedShare),
		})
	}
	s.Line("")
	s.grid([]string{"FILTER ON", ">OVERLAP", ">A VALUE READS", ">A RANGE READS", ">A VALUE, IF SORTED"}, rows)
}

// skippingRemark describes the share of the bytes that filters read before a step, and after it if after is not nil.
func skippingRemark(before, after *layout.Skipping) []string {
	if before == nil || len(before.Columns) == 0 {
		return nil
	}
	var parts []string
	for i, column := range before.Columns {
		share := units.Percent(column.PointShare)
		overlap := depth(column.Depth)
		if after != nil && i < len(after.Columns) && after.Columns[i].Column == column.Column {
			share += " → " + units.Percent(after.Columns[i].PointShare)
			overlap += " → " + depth(after.Columns[i].Depth)
		}
		parts = append(parts, fmt.Sprintf("%s %s (overlap %s)", column.Column, share, overlap))
	}
	return []string{"estimated share of the bytes that a filter on one value reads: " + strings.Join(parts, ", ")}
}

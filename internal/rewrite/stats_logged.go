package rewrite

import (
	"math"
	"slices"

	"github.com/laketune/laketune/internal/delta"
)

// LoggedStats summarises the statistics that the log has for the files being replaced. For a few values, no statistics
// suit every reader. This decides which readers keep their answers. Columns are given by their physical paths.
type LoggedStats struct {
	// ByDeltaRS is set if the table's recent history shows that delta-rs writes it.
	ByDeltaRS bool
	// LackingBounds holds the columns that older delta-rs needs bounds for, and that lack one in some file.
	LackingBounds [][]string
	// ZeroMaximums holds the floating-point columns whose maximum in some file is 0.0.
	ZeroMaximums [][]string
}

// readLogged summarises the statistics of the bins. It skips flawed files, whose statistics are to be replaced and not
// imitated.
func (r *statsRules) readLogged(snapshot *delta.Snapshot, bins [][]delta.Add, flawed map[string]bool) LoggedStats {
	type watched struct {
		delta.StatsLeaf
		stats                      *delta.ColumnStats
		isExpected, isFloat        bool
		lacksBound, hasZeroMaximum bool
	}
	var reader delta.StatsReader
	var columns []*watched
	for _, leaf := range r.columns {
		isExpected := slices.ContainsFunc(r.expected, leaf.Is)
		isFloat := leaf.Type.Kind == delta.Float || leaf.Type.Kind == delta.Double
		if isExpected || isFloat {
			columns = append(columns, &watched{StatsLeaf: leaf, stats: reader.Watch(leaf.Path), isExpected: isExpected, isFloat: isFloat})
		}
	}
	logged := LoggedStats{ByDeltaRS: slices.ContainsFunc(snapshot.Commits, func(commit delta.Commit) bool { return commit.ByDeltaRS() })}
	if len(columns) == 0 {
		return logged
	}
	for _, bin := range bins {
		for i := range bin {
			file := &bin[i]
			err := reader.Read(file.Stats)
			if err != nil || !reader.HasBounds || flawed[file.Path] {
				continue
			}
			for _, column := range columns {
				if column.isExpected && !column.lacksBound && column.stats.LacksBound(column.Type.Kind, file.NumRecords) {
					column.lacksBound = true
					logged.LackingBounds = append(logged.LackingBounds, column.Path)
				}
				if column.isFloat && !column.hasZeroMaximum && isPositiveZero(column.stats.Max) {
					column.hasZeroMaximum = true
					logged.ZeroMaximums = append(logged.ZeroMaximums, column.Path)
				}
			}
		}
	}
	return logged
}

func isPositiveZero(bound []byte) bool {
	value, ok := delta.ParseBound(delta.Double, bound)
	return ok && value.Float() == 0 && !math.Signbit(value.Float())
}

func (s LoggedStats) lacksBound(column delta.StatsLeaf) bool {
	return containsPath(s.LackingBounds, column.Path)
}

// misleadAlready reports whether older delta-rs already loses rows in a filter on the column, and shows no sign of being
// used on the table. That is the case for a column in which Spark has written a NaN. Withholding all statistics would
// then help no reader, and slow down every other.
func (s LoggedStats) misleadAlready(column delta.StatsLeaf) bool {
	return !s.ByDeltaRS && s.lacksBound(column)
}

// hideNegativeZero reports whether a maximum of -0.0 must be logged as 0.0, which is how delta-rs logs it. Its current
// releases would otherwise skip the file in a filter for 0, although they treat the two zeros as equal.
func (s LoggedStats) hideNegativeZero(column delta.StatsLeaf) bool {
	return s.ByDeltaRS || containsPath(s.ZeroMaximums, column.Path)
}

func containsPath(paths [][]string, path []string) bool {
	return slices.ContainsFunc(paths, func(other []string) bool { return slices.Equal(other, path) })
}

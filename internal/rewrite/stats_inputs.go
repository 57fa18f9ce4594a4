package rewrite

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/delta"
)

// inputStats tells what the log says of the files that a run replaces. Where no statistics suit every reader, that
// decides which keep their answers. The zero value has no files.
type inputStats struct {
	bins [][]delta.Add
	// flawed holds the paths of files whose statistics the run is to replace, not to imitate.
	flawed    map[string]bool
	byDeltaRS bool

	mutex   sync.Mutex
	columns map[string]loggedColumn
}

// loggedColumn is what some input's statistics say of a column.
type loggedColumn struct{ lacksBound, hasZeroMaximum bool }

// observeInputs takes the files of a run before any is rewritten.
func (r *statsRules) observeInputs(snapshot *delta.Snapshot, bins [][]delta.Add, flawed map[string]bool) {
	r.inputs.bins, r.inputs.flawed = bins, flawed
	r.inputs.byDeltaRS = slices.ContainsFunc(snapshot.Commits, func(commit delta.Commit) bool { return commit.ByDeltaRS() })
}

// misleadAlready reports whether older delta-rs loses rows in a filter on the column as the table stands, and shows no
// sign of being used on it. So it is with a column in which Spark has written a NaN. Withholding all statistics would
// then mend no reader, and slow every other.
func (s *inputStats) misleadAlready(column delta.StatsLeaf) bool {
	return !s.byDeltaRS && s.logged(column).lacksBound
}

// hideNegativeZero reports whether a maximum of -0.0 must be logged as 0.0, which is how delta-rs logs it. Its current
// releases would otherwise skip the file in a filter for 0, although they take the two zeros for equal.
func (s *inputStats) hideNegativeZero(column delta.StatsLeaf) bool {
	return s.byDeltaRS || s.logged(column).hasZeroMaximum
}

// logged reads the inputs' statistics the first time that a column is asked for, which most runs never do.
func (s *inputStats) logged(column delta.StatsLeaf) loggedColumn {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := strings.Join(column.Path, "\x00")
	if found, known := s.columns[key]; known {
		return found
	}
	var found loggedColumn
	var reader delta.StatsReader
	stats := reader.Watch(column.Path)
	for _, bin := range s.bins {
		for i := range bin {
			file := &bin[i]
			if s.flawed[file.Path] || reader.Read(file.Stats) != nil || !reader.HasBounds {
				continue
			}
			found.lacksBound = found.lacksBound || stats.LacksBound(column.Type.Kind, file.NumRecords)
			maximum, ok := delta.ParseBound(delta.Double, stats.Max)
			found.hasZeroMaximum = found.hasZeroMaximum || ok && maximum.Float() == 0 && !math.Signbit(maximum.Float())
		}
	}
	if s.columns == nil {
		s.columns = map[string]loggedColumn{}
	}
	s.columns[key] = found
	return found
}

package facts

import (
	"bytes"

	"github.com/laketune/laketune/internal/delta"
)

// leavesThatNeedBounds returns none where statistics pass through a checkpoint's struct. Other engines cut timestamps
// and drop booleans there, so that a rewrite would not last.
func (r *statsReader) leavesThatNeedBounds(snapshot *delta.Snapshot) (leaves []statsColumn) {
	if snapshot.Metadata.Disabled(delta.StatsAsJSONProperty) {
		return nil
	}
	needed := map[string]bool{}
	for _, leaf := range snapshot.LeavesThatNeedBounds() {
		needed[leaf.Path[0]] = true
	}
	for _, leaf := range r.leaves {
		if needed[leaf.path[0]] {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

// observeMisleading takes a file that laketune wrote, whose statistics the reader holds.
func (s *Stats) observeMisleading(file *delta.Add, reader *statsReader) Flaws {
	for i := range reader.needBounds {
		detail := reader.needBounds[i].misleads(file.NumRecords)
		if detail == "" {
			continue
		}
		s.Misleading.add(file.Path, detail)
		if s.mendsMisleading {
			return FalseStats
		}
		break
	}
	return 0
}

// misleads says how older delta-rs would misread the column's statistics, or nothing.
func (c *statsColumn) misleads(rows int64) string {
	kind := c.field.Type.Kind
	if _, counted := c.NullCount(); !counted { // The column is newer than the file.
		return ""
	}
	if c.LacksBound(kind, rows) {
		return "column " + c.name + " lacks a bound"
	}
	// A rewrite logs six decimals, whatever the value.
	_, decimals, _ := bytes.Cut(bytes.TrimRight(c.Max, `Z"`), []byte("."))
	if (kind == delta.Timestamp || kind == delta.TimestampNTZ) && len(decimals) == 3 {
		return "the maximum of column " + c.name + " is cut to the millisecond"
	}
	return ""
}

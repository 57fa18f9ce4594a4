package facts

import (
	"bytes"

	"github.com/laketune/laketune/internal/delta"
)

// leavesThatNeedBounds returns the columns for which older delta-rs needs exact bounds. It returns none if checkpoints
// store statistics only as a struct: other engines truncate timestamps and drop booleans there, which would undo a
// rewrite.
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

// observeMisleading checks a file that laketune wrote. The reader must have just read that file's statistics.
func (s *Stats) observeMisleading(file *delta.Add, reader *statsReader) Flaws {
	for i := range reader.needBounds {
		detail := reader.needBounds[i].misleads(file.NumRecords)
		if detail == "" {
			continue
		}
		s.Misleading.add(file.Path, detail)
		if s.repairMisleading {
			return FalseStats
		}
		break
	}
	return 0
}

// misleads returns why older delta-rs would misread the column's statistics, or "".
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

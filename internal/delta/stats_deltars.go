package delta

import (
	"slices"
	"strings"
)

// Releases of delta-rs up to 1.2.1 at least give pyarrow each file's bounds as a guarantee, and turn one that is absent
// into a comparison with null. A filter on that column then finds none of the file's rows.

// featuresOfOlderDeltaRS are the only reader features with which those releases hand a table to pyarrow.
var featuresOfOlderDeltaRS = []string{"timestampNtz"}

// LeavesThatNeedBounds returns the columns for which older delta-rs must find both bounds in any file that has
// statistics. They are top-level columns, which it counts without looking into structs. There are none if it cannot
// read the table, or if the properties that choose them do not parse.
func (s *Snapshot) LeavesThatNeedBounds() (leaves []StatsLeaf) {
	named, namedErr := s.Metadata.StatsColumns()
	leading, leadingErr := s.Metadata.IndexedColumns()
	if namedErr != nil || leadingErr != nil || !s.isReadByOlderDeltaRS() {
		return nil
	}
	var position int64
	for i := range s.Schema.Fields {
		field := &s.Schema.Fields[i]
		if s.IsPartitionColumn(field.Name) {
			continue
		}
		isLeading := named == nil && (leading < 0 || position < leading)
		position++
		if kind := field.Type.Kind; kind < Boolean || kind > TimestampNTZ || kind == Binary {
			continue
		}
		if isLeading || isUnderAny([]string{field.Name}, named) {
			leaves = append(leaves, StatsLeaf{&field.Type, []string{field.PhysicalName}})
		}
	}
	return leaves
}

func (s *Snapshot) isReadByOlderDeltaRS() bool {
	const columnMappingVersion = 2
	isUnknown := func(feature string) bool { return !slices.Contains(featuresOfOlderDeltaRS, feature) }
	return s.Protocol.MinReaderVersion != columnMappingVersion && !slices.ContainsFunc(s.Protocol.ReaderFeatures, isUnknown)
}

// LacksBound reports whether a column may hold values in a file of so many rows, and yet has a minimum or a maximum
// that is absent, NaN, or a time whose year has a sign.
func (c *ColumnStats) LacksBound(kind Kind, rows int64) bool {
	if nulls, known := c.NullCount(); known && nulls == rows {
		return false
	}
	isUnusable := func(bound []byte) bool {
		switch text := string(bound); {
		case text == "" || text == "null":
			return true
		case kind.isTime():
			return strings.HasPrefix(text, `"+`) || strings.HasPrefix(text, `"-`)
		default:
			return kind != String && text == `"NaN"`
		}
	}
	return isUnusable(c.Min) || isUnusable(c.Max)
}

package facts

import (
	"fmt"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

// minTruncatedBytes is less than any length at which Parquet writers are known to cut a footer's string bounds.
const minTruncatedBytes = 12

// contradiction says how a footer disproves a file's statistics, or nothing. Bounds that are too wide are no fault.
func (r *statsReader) contradiction(file *delta.Add, footer *parquet.Footer) string {
	if file.NumRecords < 0 {
		return ""
	}
	if rows := footer.Rows(); rows != file.NumRecords {
		return fmt.Sprintf("the log counts %d rows, and the footer %d", file.NumRecords, rows)
	}
	if r.findContradiction(file) != "" {
		return ""
	}
	if file.DeletionVector != nil && !r.Wide { // Tight bounds leave out the deleted rows, which a footer cannot.
		return ""
	}
	for _, leaf := range r.leaves {
		node := footer.Schema.Find(leaf.path...)
		if node == nil || node.Group || node.MaxRep > 0 || isOtherField(leaf.field, node) {
			continue
		}
		if detail := leaf.contradiction(file, footer.RowGroups, node.Column); detail != "" {
			return detail
		}
	}
	return ""
}

func isOtherField(field *delta.Field, node *parquet.Node) bool {
	return field.ID != nil && node.FieldID != nil && *field.ID != *node.FieldID
}

func (c *statsColumn) contradiction(file *delta.Add, groups []parquet.RowGroup, column *parquet.Column) string {
	var nulls int64
	hasValues := false
	for _, group := range groups {
		chunk := &group.Chunks[column.Index]
		nulls += max(chunk.Nulls, 0)
		if chunk.Nulls >= group.Rows || group.Rows == 0 {
			continue
		}
		hasValues = hasValues || chunk.Nulls >= 0 && (chunk.Min != nil || chunk.Unordered)
		if side := c.sideExceeded(chunk, column); side != "" {
			return fmt.Sprintf("column %s has values %s in the log", c.name, side)
		}
	}
	switch claimed, known := c.NullCount(); {
	case !known || file.DeletionVector != nil:
	case claimed < nulls, claimed == file.NumRecords && hasValues:
		return fmt.Sprintf("the log counts %d nulls in column %s, and the footer %d", claimed, c.name, nulls)
	}
	return ""
}

func (c *statsColumn) sideExceeded(chunk *parquet.Chunk, column *parquet.Column) string {
	kind, low, high := c.field.Type.Kind, chunk.Min, chunk.Max
	if column.Type == parquet.Float { // The column may have been widened since.
		kind = delta.Float
	}
	if kind == delta.String {
		// A footer's maximum may be cut short, with the last character raised.
		if _, last := utf8.DecodeLastRune(high); len(high) >= minTruncatedBytes {
			high = high[:len(high)-last]
		}
	}
	switch {
	case exceeds(kind, c.Min, delta.FooterBound(&c.field.Type, column, low)):
		return "below its minimum"
	case exceeds(kind, delta.FooterBound(&c.field.Type, column, high), c.Max):
		return "above its maximum"
	}
	return ""
}

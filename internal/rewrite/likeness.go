package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

// likeness is all that an output takes over from an input, so that no engine reads its rows differently.
type likeness struct {
	schema   *parquet.Schema // nil if there is no input
	calendar calendar
	// findings joins the keys of the suspicions that the file's values bear out.
	findings string
	// zonelessPartition is set if the log gives one of the file's partition timestamps without a time zone.
	zonelessPartition bool
	// byDeltaRS is set if the table's history shows that delta-rs writes it.
	byDeltaRS bool
}

// likenessOf returns as much of a file's likeness as its footer shows.
func likenessOf(footer *parquet.Footer) likeness {
	return likeness{schema: footer.Schema, calendar: calendarOf(footer)}
}

// shapeFor returns the shape that a file's rows must be written in. It reads values only where the footer leaves a
// suspicion open.
func (r *run) shapeFor(file *inputFile) (*shape, error) {
	like := likenessOf(&file.Footer)
	like.zonelessPartition = hasZonelessPartition(r.snapshot, file.add)
	like.byDeltaRS = r.stats.inputs.byDeltaRS
	draft, err := r.shapeLike(like)
	if err != nil {
		return nil, err
	}
	hasOldValues := false
	for _, suspicion := range draft.suspicions {
		holds, err := file.bearsOut(suspicion)
		if err != nil {
			return nil, err
		}
		if holds {
			like.findings += suspicion.key()
			hasOldValues = hasOldValues || suspicion.of == oldValues
		}
	}
	if like.calendar.unversioned && !hasOldValues {
		// Every session reads such a file alike, so it can be merged with Spark's own.
		like.calendar = calendar{}
	}
	return r.shapeLike(like)
}

func hasZonelessPartition(snapshot *delta.Snapshot, add *delta.Add) bool {
	return slices.ContainsFunc(snapshot.PartitionFields(), func(field delta.Field) bool {
		text := add.PartitionValues[field.PhysicalName]
		if field.Type.Kind != delta.Timestamp || text == nil || *text == "" {
			return false
		}
		_, zoned, _ := delta.ParseTime(*text)
		return !zoned
	})
}

// describeFields returns a text that is equal for two lists of fields only if they store their values alike.
func describeFields(fields []*parquet.Node) string {
	var text strings.Builder
	for _, node := range fields {
		fmt.Fprintf(&text, "(%q %d %d %d %v %s)", node.Name, node.Repetition, node.Type, node.Length, node.Logical, describeFields(node.Children))
	}
	return text.String()
}

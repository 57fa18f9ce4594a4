package rewrite

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/refusal"
)

// shape is what the output files of some inputs look like.
type shape struct {
	snapshot *delta.Snapshot
	calendar calendar
	// fields are the table's columns that the files store. The schema has a node for each, and then the row tracking columns.
	fields []delta.Field
	schema *parquet.Schema
	// kind is equal for the shapes of files that may be merged.
	kind string
	// suspicions are what the shape depends on beside the input's footer.
	suspicions []suspicion

	mutex sync.Mutex
	plans map[*parquet.Schema]*plan
}

func newShape(snapshot *delta.Snapshot, like likeness) (*shape, error) {
	s := &shape{snapshot: snapshot, calendar: like.calendar, plans: map[*parquet.Schema]*plan{}}
	builder := shapeBuilder{s, like}
	var root *parquet.Node
	if like.schema != nil {
		root = like.schema.Root
	}
	var nodes []*parquet.Node
	for _, field := range storedFields(snapshot.Schema.Fields) {
		node, err := builder.column(field, root)
		if err != nil {
			return nil, err
		}
		if node != nil {
			s.fields, nodes = append(s.fields, field), append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil, refusal.New("none of the table's columns is in the file or can be stored in one")
	}
	description := describeFields(nodes)
	// No reader minds whether a top-level column is required, so it follows the input, whose pages can then be copied.
	for i, field := range s.fields {
		if stored := s.find(root, field); stored == nil || stored.Repetition != parquet.Required {
			nodes[i].Repetition = parquet.Optional
		}
	}
	if like.byDeltaRS || root != nil && hasArrowElements(root) {
		useArrowElements(nodes)
	}
	if rowID, commitVersion, enabled := snapshot.RowTrackingColumns(); enabled {
		for _, name := range []string{rowID, commitVersion} {
			nodes = append(nodes, &parquet.Node{Name: name, Repetition: parquet.Optional, Type: parquet.Int64})
		}
	}
	var err error
	s.schema, err = parquet.NewSchema(nodes...)
	if err != nil {
		return nil, err
	}
	// The output has the calendar that a later run will find in it, even if the input's came from a dropped column.
	s.calendar = calendarOf(&parquet.Footer{Schema: s.schema, KeyValues: like.calendar.footerKeys()})
	s.kind = fmt.Sprint(s.calendar, description)
	return s, nil
}

func storedFields(fields []delta.Field) []delta.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(field delta.Field) bool { return field.Type.Kind == delta.Void })
}

func (s *shape) findsByID(field delta.Field) bool {
	return field.ID != nil && s.snapshot.MappingMode() == delta.MappingID
}

// find returns the member of a group that holds a field, or nil. The group may be nil.
func (s *shape) find(group *parquet.Node, field delta.Field) *parquet.Node {
	if group == nil {
		return nil
	}
	matches := func(node *parquet.Node) bool { return strings.EqualFold(node.Name, field.PhysicalName) }
	if s.findsByID(field) {
		matches = func(node *parquet.Node) bool { return node.FieldID != nil && *node.FieldID == *field.ID }
	} else if exact := group.Child(field.PhysicalName); exact != nil {
		return exact
	}
	if i := slices.IndexFunc(group.Children, matches); i >= 0 {
		return group.Children[i]
	}
	return nil
}

// withholdsStats reports whether the log must say nothing of the field at a physical path, because engines disagree
// about its values: the files lack it on purpose, or still store it as the date that it was widened from.
func (s *shape) withholdsStats(path []string) bool {
	of := &s.snapshot.Schema
	for _, name := range path {
		of = &of.PhysicalField(name).Type
	}
	node := s.schema.Find(path...)
	if node == nil {
		return of.Kind != delta.Void
	}
	return of.Kind == delta.TimestampNTZ && node.Logical.Kind == parquet.LogicalDate
}

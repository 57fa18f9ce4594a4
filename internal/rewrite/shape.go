package rewrite

import (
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
	// fields are the table's columns that files store. The schema has a node for each, and then the row tracking columns.
	fields []delta.Field
	schema *parquet.Schema

	mutex sync.Mutex
	plans map[*parquet.Schema]*plan
}

// likeness is what an output takes over from its first input, so that pages can be copied and no meaning changes.
type likeness struct {
	schema   *parquet.Schema // nil if there is no input
	calendar calendar
}

func likenessOf(footer *parquet.Footer) likeness {
	return likeness{footer.Schema, calendarOf(footer)}
}

func newShape(snapshot *delta.Snapshot, like likeness) (*shape, error) {
	s := &shape{snapshot: snapshot, calendar: like.calendar, plans: map[*parquet.Schema]*plan{}}
	storesPartitions := snapshot.HasFeature("materializePartitionColumns")
	var nodes []*parquet.Node
	for _, field := range storedFields(snapshot.Schema.Fields) {
		if snapshot.IsPartitionColumn(field.Name) && !storesPartitions {
			continue
		}
		node, err := s.fieldNode(field)
		if err != nil {
			return nil, err
		}
		// Other fields are optional whatever the table says, as Spark writes them.
		if like.schema != nil && !field.Nullable && !node.Group {
			if stored := s.find(like.schema.Root, field); stored != nil && stored.Repetition == parquet.Required {
				node.Repetition = parquet.Required
			}
		}
		s.fields, nodes = append(s.fields, field), append(nodes, node)
	}
	if len(nodes) == 0 {
		return nil, refusal.New("the table has no column that a Parquet file can store")
	}
	if rowID, commitVersion, enabled := snapshot.RowTrackingColumns(); enabled {
		for _, name := range []string{rowID, commitVersion} {
			nodes = append(nodes, &parquet.Node{Name: name, Repetition: parquet.Optional, Type: parquet.Int64})
		}
	}
	var err error
	s.schema, err = parquet.NewSchema(nodes...)
	return s, err
}

func storedFields(fields []delta.Field) []delta.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(field delta.Field) bool { return field.Type.Kind == delta.Void })
}

func (s *shape) findsByID(field delta.Field) bool {
	return field.ID != nil && s.snapshot.MappingMode() == delta.MappingID
}

// find gives the member of a stored group that holds a field, or nil.
func (s *shape) find(group *parquet.Node, field delta.Field) *parquet.Node {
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

func (s *shape) fieldNode(field delta.Field) (*parquet.Node, error) {
	node, err := s.node(field.PhysicalName, &field.Type)
	if err != nil {
		return nil, refusal.New("column %q: %v", field.Name, err)
	}
	node.FieldID = field.ID
	return node, nil
}

func (s *shape) node(name string, of *delta.Type) (node *parquet.Node, err error) {
	switch of.Kind {
	case delta.Struct:
		node, err = s.structNode(of)
	case delta.Array, delta.Map:
		node, err = s.collectionNode(of)
	case delta.Variant:
		// Without the VARIANT annotation, on which readers older than it fail.
		binary := func(name string) *parquet.Node { return &parquet.Node{Name: name, Type: parquet.ByteArray} }
		node = &parquet.Node{Group: true, Children: []*parquet.Node{binary("value"), binary("metadata")}}
	default:
		node, err = s.leafNode(of)
	}
	if err != nil {
		return nil, err
	}
	node.Name, node.Repetition = name, parquet.Optional
	return node, nil
}

func (s *shape) structNode(of *delta.Type) (*parquet.Node, error) {
	group := &parquet.Node{Group: true}
	for _, field := range storedFields(of.Fields) {
		child, err := s.fieldNode(field)
		if err != nil {
			return nil, err
		}
		group.Children = append(group.Children, child)
	}
	if len(group.Children) == 0 {
		return nil, refusal.New("Parquet cannot store a struct that is empty or all void")
	}
	return group, nil
}

func (s *shape) collectionNode(of *delta.Type) (*parquet.Node, error) {
	kind, repeated, elementName := parquet.LogicalList, &parquet.Node{Name: "list"}, "element"
	if of.Kind == delta.Map {
		key, err := s.node("key", of.Key)
		if err != nil {
			return nil, err
		}
		key.Repetition = parquet.Required
		kind, repeated, elementName = parquet.LogicalMap, &parquet.Node{Name: "key_value", Children: []*parquet.Node{key}}, "value"
	}
	element, err := s.node(elementName, of.Element)
	repeated.Group, repeated.Repetition, repeated.Children = true, parquet.Repeated, append(repeated.Children, element)
	return &parquet.Node{Group: true, Logical: parquet.Logical{Kind: kind}, Children: []*parquet.Node{repeated}}, err
}

func (s *shape) leafNode(of *delta.Type) (*parquet.Node, error) {
	if of.Kind == delta.Timestamp && s.calendar.int96 {
		return &parquet.Node{Type: parquet.Int96}, nil
	}
	if node := of.ParquetLeaf(); node != nil {
		return node, nil
	}
	return nil, refusal.New("type %s cannot be rewritten", of.Name)
}

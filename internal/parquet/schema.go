package parquet

import (
	"slices"
	"strings"
)

// PhysicalType is how a column's values are stored.
type PhysicalType int

// The physical types, numbered as in the format.
const (
	Boolean PhysicalType = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

func (t PhysicalType) String() string {
	return [...]string{"BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"}[t]
}

// Repetition says how often a field occurs in its parent.
type Repetition int

// The repetitions, numbered as in the format.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Node is a field of a schema: a group if Group is set, otherwise a leaf.
type Node struct {
	Name       string
	Repetition Repetition
	Logical    Logical
	FieldID    *int32

	Group    bool
	Children []*Node

	Type   PhysicalType
	Length int // of a FixedLenByteArray

	// Set by NewSchema.
	MaxDef uint8   // the definition level at which this field is present
	MaxRep uint8   // the number of repeated fields down to and including this one
	Column *Column // of a leaf
}

// Child returns the member of a group with exactly this name, or nil.
func (n *Node) Child(name string) *Node {
	for _, child := range n.Children {
		if child.Name == name {
			return child
		}
	}
	return nil
}

// Columns lists the leaves at or under the node.
func (n *Node) Columns() []*Column {
	if !n.Group {
		return []*Column{n.Column}
	}
	var columns []*Column
	for _, child := range n.Children {
		columns = append(columns, child.Columns()...)
	}
	return columns
}

// Column is a leaf with its place in the schema.
type Column struct {
	*Node
	Index int
	Path  []*Node // from the top-level field down to the leaf
}

func (c *Column) String() string {
	names := make([]string, len(c.Path))
	for i, node := range c.Path {
		names[i] = node.Name
	}
	return strings.Join(names, ".")
}

// Width returns the size of a decoded value, or 0 for byte arrays. A boolean is decoded to one byte.
func (c *Column) Width() int {
	return [...]int{1, 4, 8, 12, 4, 8, 0, c.Length}[c.Type]
}

// Schema is a tree of fields and its leaves in file order.
type Schema struct {
	Root    *Node
	Columns []*Column
}

// NewSchema returns a schema of the given top-level fields. It takes ownership of them and sets their levels.
func NewSchema(fields ...*Node) (*Schema, error) {
	schema := &Schema{Root: &Node{Name: "schema", Group: true, Children: fields}}
	return schema, schema.index(schema.Root, nil)
}

func (s *Schema) index(parent *Node, path []*Node) error {
	if len(path) >= maxSchemaDepth {
		return corrupt("the schema is nested more than %d deep", maxSchemaDepth)
	}
	for _, node := range parent.Children {
		node.MaxDef, node.MaxRep = parent.MaxDef, parent.MaxRep
		if node.Repetition != Required {
			node.MaxDef++
		}
		if node.Repetition == Repeated {
			node.MaxRep++
		}
		nodePath := append(slices.Clip(path), node)
		if !node.Group {
			node.Column = &Column{Node: node, Index: len(s.Columns), Path: nodePath}
			s.Columns = append(s.Columns, node.Column)
		} else if err := s.index(node, nodePath); err != nil {
			return err
		}
	}
	return nil
}

// Find returns the node at a path of exact field names, or nil.
func (s *Schema) Find(path ...string) *Node {
	node := s.Root
	for _, name := range path {
		node = node.Child(name)
		if node == nil {
			return nil
		}
	}
	return node
}

// ListParts returns a list's repeated field and its element, or nils if the node is not shaped like a list. It follows
// the format's rules for legacy layouts, in which the two can be the same node.
func (n *Node) ListParts() (repeated, element *Node) {
	if !n.Group || len(n.Children) != 1 || n.Children[0].Repetition != Repeated {
		return nil, nil
	}
	repeated = n.Children[0]
	isElement := len(repeated.Children) != 1 || repeated.Children[0].Repetition == Repeated ||
		repeated.Name == "array" || repeated.Name == n.Name+"_tuple"
	if isElement {
		return repeated, repeated
	}
	return repeated, repeated.Children[0]
}

// MapParts returns a map's repeated field, key and value, or nils if the node is not shaped like a map. The value is
// nil if the map has only keys.
func (n *Node) MapParts() (repeated, key, value *Node) {
	if !n.Group || len(n.Children) != 1 || n.Children[0].Repetition != Repeated {
		return nil, nil, nil
	}
	repeated = n.Children[0]
	switch len(repeated.Children) {
	case 1:
		return repeated, repeated.Children[0], nil
	case 2:
		return repeated, repeated.Children[0], repeated.Children[1]
	}
	return nil, nil, nil
}

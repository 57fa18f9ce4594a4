package parquet

import (
	"sync"

	"github.com/laketune/laketune/internal/parquet/thrift"
)

// SchemaCache lets files with identical schemas share one *Schema, so that per-schema work is done once. The zero value
// is ready to use. It is safe for concurrent use.
type SchemaCache struct {
	mutex   sync.Mutex
	schemas map[string]*Schema
}

// decode reads a footer's list of schema elements. A nil cache keeps nothing.
func (c *SchemaCache) decode(r *thrift.Reader, footer []byte) (*Schema, error) {
	if c == nil {
		return decodeSchema(r)
	}
	again := *r
	r.Skip()
	encoded := footer[again.Offset():r.Offset()]
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if schema := c.schemas[string(encoded)]; schema != nil {
		return schema, nil
	}
	schema, err := decodeSchema(&again)
	if err != nil {
		return nil, err
	}
	if c.schemas == nil {
		c.schemas = map[string]*Schema{}
	}
	c.schemas[string(encoded)] = schema
	return schema, nil
}

func decodeSchema(r *thrift.Reader) (*Schema, error) {
	type openGroup struct {
		node    *Node
		missing int
	}
	top := &Node{}
	open := []openGroup{{top, 1}}
	var err error
	for _, length := range r.Elements {
		if length > maxFields {
			err = corrupt("the schema passes the limit of %d fields", maxFields)
			break
		}
		node, children := decodeNode(r)
		badLeaf := node.Type > FixedLenByteArray || node.Type == FixedLenByteArray && (node.Length == 0 || node.Length > maxPageBytes)
		if len(open) == 0 || node.Repetition > Repeated || !node.Group && badLeaf {
			err = corrupt("schema field %q is malformed", node.Name)
			break
		}
		parent := &open[len(open)-1]
		parent.node.Children = append(parent.node.Children, node)
		parent.missing--
		open = append(open, openGroup{node, children})
		for len(open) > 0 && open[len(open)-1].missing == 0 {
			open = open[:len(open)-1]
		}
	}
	if err != nil {
		return nil, err
	}
	if r.Err() != nil || len(open) > 0 {
		return nil, corrupt("the schema is cut short")
	}
	return NewSchema(top.Children[0].Children...)
}

func decodeNode(r *thrift.Reader) (node *Node, children int) {
	node = &Node{Group: true}
	code, scale, precision := -1, 0, 0
	for id := range r.Fields {
		switch id {
		case 1:
			node.Type = PhysicalType(r.Count())
			node.Group = false
		case 2:
			node.Length = int(max(r.Int(), 0))
		case 3:
			node.Repetition = Repetition(r.Count())
		case 4:
			node.Name = string(r.Bytes())
		case 5:
			children = r.Count()
		case 6:
			code = int(r.Int())
		case 7:
			scale = int(r.Int())
		case 8:
			precision = int(r.Int())
		case 9:
			node.FieldID = new(int32(r.Int()))
		case 10:
			node.Logical = decodeLogical(r)
		}
	}
	converted := convertedTypes[code]
	if converted.Kind == LogicalDecimal {
		converted.Precision, converted.Scale = precision, scale
	}
	if node.Logical.Kind == LogicalNone {
		node.Logical = converted
	}
	node.Group = node.Group || children > 0
	// MAP_KEY_VALUE belongs on a map's repeated group, but some writers put it on the map.
	if code == convertedMapKeyValue && node.Group && node.Repetition != Repeated {
		node.Logical = Logical{Kind: LogicalMap}
	}
	return node, children
}

func (s *Schema) encode(w *thrift.Writer, id int) {
	var nodes []*Node
	var flatten func(*Node)
	flatten = func(node *Node) {
		nodes = append(nodes, node)
		for _, child := range node.Children {
			flatten(child)
		}
	}
	flatten(s.Root)
	w.List(id, thrift.Struct, len(nodes))
	for _, node := range nodes {
		w.Struct(thrift.Element, func() { node.encode(w, node == s.Root) })
	}
}

func (n *Node) encode(w *thrift.Writer, root bool) {
	if !n.Group {
		w.I32(1, int(n.Type))
	}
	if n.Type == FixedLenByteArray {
		w.I32(2, n.Length)
	}
	if !root {
		w.I32(3, int(n.Repetition))
	}
	w.Bytes(4, []byte(n.Name))
	if n.Group {
		w.I32(5, len(n.Children))
	}
	if code, ok := n.Logical.converted(); ok {
		w.I32(6, code)
	}
	if n.Logical.Kind == LogicalDecimal {
		w.I32(7, n.Logical.Scale)
		w.I32(8, n.Logical.Precision)
	}
	if n.FieldID != nil {
		w.I32(9, int(*n.FieldID))
	}
	if n.Logical.Kind != LogicalNone {
		w.Struct(10, func() { n.Logical.encode(w) })
	}
}

package delta

import (
	"strconv"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

// fieldReader reassembles a nested field from its columns, as the JSON that a commit would hold.
type fieldReader struct {
	node      *parquet.Node
	label     []byte         // the quoted name and a colon
	leaves    []*leafCursor  // every column that is read under this field
	children  []*fieldReader // a struct's members, a list's element, or a map's key and value
	repeated  *parquet.Node  // of a list or a map
	bound     *Type          // the column's type, if this is a minimum or a maximum
	proleptic bool           // old dates in the bound mean what they would in JSON
}

// field returns a reader for the field at a path, or nil if the file has no such field.
func (r *rowGroupReader) field(path ...string) *fieldReader {
	node := r.file.Schema.Find(path...)
	if node == nil {
		return nil
	}
	return r.newField(node, nil)
}

// newField returns a reader for a node, or nil if it has no columns to read.
func (r *rowGroupReader) newField(node *parquet.Node, bound *Type) *fieldReader {
	f := &fieldReader{node: node, label: append(jsonscan.AppendQuoted(nil, []byte(node.Name)), ':'), bound: bound}
	if bound != nil && bound.Kind == Variant {
		return r.variantField(f)
	}
	if !node.Group {
		f.proleptic = bound != nil && r.file.isProleptic(node.Column)
		f.leaves = []*leafCursor{r.cursor(node.Column)}
		return f
	}
	members := node.Children
	if repeated, key, value := node.MapParts(); value != nil && node.Logical.Kind != parquet.LogicalList {
		f.repeated = repeated
		members = []*parquet.Node{key, value}
	} else if repeated, element := node.ListParts(); repeated != nil {
		f.repeated = repeated
		members = []*parquet.Node{element}
	}
	for _, member := range members {
		if bound == nil {
			f.adopt(r.newField(member, nil))
		} else if column := bound.PhysicalField(member.Name); column != nil && f.repeated == nil {
			f.adopt(r.newField(member, &column.Type))
		}
	}
	if len(f.leaves) == 0 {
		return nil
	}
	return f
}

func (f *fieldReader) adopt(child *fieldReader) {
	if child != nil {
		f.children = append(f.children, child)
		f.leaves = append(f.leaves, child.leaves...)
	}
}

// statsField returns a reader for stats_parsed that formats bounds by the table's schema, or nil if there is none.
func (r *rowGroupReader) statsField(schema *Type) *fieldReader {
	node := r.file.Schema.Find("add", parsedStatsName)
	if node == nil {
		return nil
	}
	f := &fieldReader{node: node}
	for _, member := range node.Children {
		if member.Name == minValuesName || member.Name == maxValuesName {
			f.adopt(r.newField(member, schema))
		} else {
			f.adopt(r.newField(member, nil))
		}
	}
	if len(f.leaves) == 0 {
		return nil
	}
	return f
}

// appendRow appends the field's JSON for a row. It appends nothing if the field is null there, or absent from the file.
func (f *fieldReader) appendRow(out []byte, row int64) []byte {
	if f == nil {
		return out
	}
	first := f.leaves[0]
	first.seek(row)
	if first.level() < f.node.MaxDef {
		return out
	}
	for _, leaf := range f.leaves[1:] {
		leaf.seek(row)
	}
	return f.appendNext(out)
}

// appendNext consumes the field's next occurrence, and appends nothing for a null.
func (f *fieldReader) appendNext(out []byte) []byte {
	switch {
	case !f.node.Group:
		return f.appendLeaf(out)
	case f.leaves[0].level() < f.node.MaxDef:
		f.skip()
		return out
	case f.repeated != nil:
		return f.appendRepeated(out)
	case f.bound != nil && f.bound.Kind == Variant:
		return f.appendVariant(out)
	}
	out = append(out, '{')
	for _, child := range f.children {
		start := len(out)
		out = child.appendNext(append(out, child.label...))
		if len(out) == start+len(child.label) {
			out = out[:start]
		} else {
			out = append(out, ',')
		}
	}
	return closeJSON(out, '}')
}

func (f *fieldReader) skip() {
	for _, leaf := range f.leaves {
		leaf.take()
	}
}

func (f *fieldReader) appendRepeated(out []byte) []byte {
	brackets := "[]"
	if len(f.children) == 2 {
		brackets = "{}"
	}
	first := f.leaves[0]
	if first.level() < f.repeated.MaxDef {
		f.skip()
		return append(out, brackets...)
	}
	out = append(out, brackets[0])
	for more := true; more; more = first.repeats(f.repeated.MaxRep) {
		for _, child := range f.children {
			start := len(out)
			out = child.appendNext(out)
			if len(out) == start {
				out = append(out, "null"...)
			}
			out = append(out, ':')
		}
		out[len(out)-1] = ','
	}
	return closeJSON(out, brackets[1])
}

func closeJSON(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}

func (f *fieldReader) appendLeaf(out []byte) []byte {
	column := f.node.Column
	value, ok := f.leaves[0].take()
	switch {
	case !ok:
	case f.proleptic:
		return appendProlepticBound(out, f.bound, column, value)
	case f.bound != nil:
		return appendBound(out, f.bound, column, value)
	case column.Type == parquet.ByteArray:
		return jsonscan.AppendQuoted(out, value)
	case column.Type == parquet.Boolean:
		return strconv.AppendBool(out, value[0] != 0)
	default:
		if number, ok := plainInteger(column, value); ok {
			return strconv.AppendInt(out, number, 10)
		}
	}
	return out
}

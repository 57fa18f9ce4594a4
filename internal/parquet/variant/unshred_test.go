package variant_test

import (
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/parquet/variant"
)

func slot(name string, repetition parquet.Repetition, typed parquet.Node, more ...*parquet.Node) *parquet.Node {
	typed.Name, typed.Repetition = "typed_value", parquet.Optional
	value := &parquet.Node{Name: "value", Type: parquet.ByteArray, Repetition: parquet.Optional}
	return &parquet.Node{Name: name, Group: true, Repetition: repetition, Children: append(more, value, &typed)}
}

const (
	names        = "\x01\x03\x00\x01\x02\x03bac" // b is 0, a is 1, c is 2
	onlyB, onlyA = "\x02\x01\x00\x00\x01\x04", "\x02\x01\x01\x00\x01\x04"
)

// document is shredded as an object with an integer a and an array of strings c.
func document() (*parquet.Node, *parquet.Schema) {
	text := parquet.Node{Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}}
	array := parquet.Node{Group: true, Logical: parquet.Logical{Kind: parquet.LogicalList}, Children: []*parquet.Node{
		{Name: "list", Group: true, Repetition: parquet.Repeated, Children: []*parquet.Node{slot("element", parquet.Required, text)}},
	}}
	object := parquet.Node{Group: true, Children: []*parquet.Node{
		slot("c", parquet.Required, array), slot("a", parquet.Required, parquet.Node{Type: parquet.Int64}),
	}}
	root := slot("doc", parquet.Optional, object, &parquet.Node{Name: "metadata", Type: parquet.ByteArray})
	schema, _ := parquet.NewSchema(root)
	return root, schema
}

func TestUnshredding(t *testing.T) {
	root, schema := document()
	typed := func(value any) Group { return Group{"typed_value": value} }
	elements := func(values ...Group) Group {
		var list []any
		for _, value := range values {
			list = append(list, Group{"element": value})
		}
		return typed(Group{"list": list})
	}
	tests := []struct {
		name string
		doc  Group
		want string // empty for an error
	}{
		{"not an object", Group{"value": "\x0c\x07"}, "\x0c\x07"},
		{"neither part", Group{}, "\x00"},
		{"no field", typed(Group{"a": Group{}, "c": Group{}}), "\x02\x00\x00"},
		{"a narrow integer", typed(Group{"a": typed(Plain(int64(-300))), "c": Group{}}), "\x02\x01\x01\x00\x03\x10\xd4\xfe"},
		{"an empty array", typed(Group{"a": Group{}, "c": elements()}), "\x02\x01\x02\x00\x03\x03\x00\x00"},
		{
			"fields of both parts, in order of name",
			Group{"value": onlyB, "typed_value": Group{"a": Group{"value": "\x08"}, "c": elements(typed("hi"), Group{"value": "\x00"})}},
			"\x02\x03\x01\x00\x02\x00\x01\x02\x0b" + "\x08" + "\x04" + "\x03\x02\x00\x03\x04\x09hi\x00",
		},
		{"a field in both parts", Group{"value": onlyA, "typed_value": Group{"a": Group{}, "c": Group{}}}, ""},
		{"an object that is also a number", Group{"value": "\x0c\x07", "typed_value": Group{"a": Group{}, "c": Group{}}}, ""},
		{"an object that is cut short", Group{"value": onlyB[:4], "typed_value": Group{"a": Group{}, "c": Group{}}}, ""},
	}
	for _, test := range tests {
		test.doc["metadata"] = names
		columns := Shred(schema, []Group{{"doc": test.doc}, {}, {"doc": test.doc}})
		got, err := Entries(schema.Columns[0], variant.Unshred(root, func(column *parquet.Column) parquet.PageSource {
			return &parquet.Pages{Page(column, columns[column.Index])}
		}))
		whole := Entry{Def: 1, Value: test.want}
		if (err != nil) != (test.want == "") || err == nil && !slices.Equal(got, []Entry{whole, {}, whole}) {
			t.Errorf("%s: got %q, %v", test.name, got, err)
		}
	}
}

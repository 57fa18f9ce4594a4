// Package variant rebuilds whole variant values from shredded columns. Files shred the same column in different
// ways, so they can be merged only in the unshredded form, which every reader of variants accepts.
package variant

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

// Unshred returns a source of the whole values of a variant group. Its pages have the levels of the group's metadata
// column.
func Unshred(group *parquet.Node, open func(*parquet.Column) parquet.PageSource) parquet.PageSource {
	u := &unshredder{leaves: map[*parquet.Column]*leaf{}}
	for _, column := range group.Columns() {
		u.leaves[column] = &leaf{column: column, source: open(column), err: &u.err}
	}
	u.metadata = group.Child("metadata").Column
	u.root = u.newSlot(group)
	// The metadata is read a page at a time, apart from the others.
	u.root.leaves = slices.DeleteFunc(u.root.leaves, func(l *leaf) bool { return l.column == u.metadata })
	return u
}

type unshredder struct {
	leaves   map[*parquet.Column]*leaf
	metadata *parquet.Column
	root     *slot
	page     parquet.Page
	err      error

	encodedNames []byte
	names        [][]byte
	ids          map[string]int
}

// slot is a group that holds one value: encoded in its value column, shredded in typed_value, or an object with both.
type slot struct {
	group, typed        *parquet.Node
	value               *leaf
	leaves, typedLeaves []*leaf

	encode   encoder       // a primitive
	repeated *parquet.Node // an array
	children []*slot       // an array's element, or an object's fields
}

func (u *unshredder) newSlot(group *parquet.Node) *slot {
	s := &slot{group: group, typed: group.Child("typed_value"), leaves: u.leavesOf(group)}
	if value := group.Child("value"); value != nil && !value.Group && value.Type == parquet.ByteArray {
		s.value = u.leaves[value.Column]
	}
	if s.typed != nil {
		s.typedLeaves = u.leavesOf(s.typed)
	}
	var valid bool
	switch {
	case s.typed == nil:
		valid = s.value != nil
	case !s.typed.Group:
		s.encode = primitiveEncoder(s.typed)
		valid = s.encode != nil
	case s.typed.Logical.Kind == parquet.LogicalList:
		var element *parquet.Node
		s.repeated, element = s.typed.ListParts()
		if element != nil {
			s.children = []*slot{u.newSlot(element)}
		}
		valid = element != nil
	default:
		for _, field := range s.typed.Children {
			s.children = append(s.children, u.newSlot(field))
		}
		valid = len(s.children) > 0
	}
	if !valid {
		u.err = fmt.Errorf("field %q is not shredded in a way that the format allows", group.Name)
	}
	return s
}

func (u *unshredder) leavesOf(node *parquet.Node) (leaves []*leaf) {
	for _, column := range node.Columns() {
		leaves = append(leaves, u.leaves[column])
	}
	return leaves
}

func (u *unshredder) Close() {
	for _, leaf := range u.leaves {
		leaf.source.Close()
	}
}

func (u *unshredder) Next() (*parquet.Page, error) {
	metadata := u.leaves[u.metadata]
	if !metadata.ready() && u.err == nil {
		return nil, io.EOF
	}
	u.page.Reset(u.metadata)
	// A page ends early if it grows large, because a few bytes of indices can expand to many long values.
	for u.err == nil && metadata.entry < metadata.page.Entries && (metadata.rep() > 0 || len(u.page.Values.Data) < parquet.UsualBytes) {
		rep, def := metadata.rep(), metadata.def()
		var value []byte
		if names := metadata.take(); def == u.metadata.MaxDef {
			u.useNames(names)
			value = orNull(u.read(u.root))
		} else {
			skip(u.root.leaves)
		}
		u.page.Add(u.metadata, rep, def, value)
	}
	if u.err != nil {
		return nil, fmt.Errorf("column %s: %w", u.metadata, u.err)
	}
	return &u.page, nil
}

func (u *unshredder) useNames(metadata []byte) {
	if u.ids != nil && bytes.Equal(metadata, u.encodedNames) {
		return
	}
	u.encodedNames = append(u.encodedNames[:0], metadata...)
	names, err := decodeNames(u.encodedNames)
	u.names = names
	u.ids = make(map[string]int, len(names))
	u.err = cmp.Or(u.err, err)
	for id, name := range names {
		u.ids[string(name)] = id
	}
}

// read consumes one value from the slot's columns and returns its variant encoding, or nil if it is missing.
func (u *unshredder) read(s *slot) []byte {
	if s.leaves[0].def() < s.group.MaxDef {
		skip(s.leaves)
		return nil
	}
	var encoded []byte
	if s.value != nil {
		encoded = bytes.Clone(s.value.take())
	}
	switch {
	case s.typed == nil || s.typedLeaves[0].def() < s.typed.MaxDef:
		skip(s.typedLeaves)
		return encoded
	case s.encode == nil && s.repeated == nil:
		return u.readObject(s, encoded)
	case encoded != nil:
		u.err = cmp.Or(u.err, errMalformed)
	}
	if u.err != nil {
		return nil
	}
	if s.encode != nil {
		return s.encode(nil, s.typedLeaves[0].take())
	}
	return u.readArray(s)
}

func (u *unshredder) readArray(s *slot) []byte {
	var elements []member
	first := s.typedLeaves[0]
	if first.def() < s.repeated.MaxDef {
		skip(s.typedLeaves)
	} else {
		for more := true; more && u.err == nil; more = first.rep() == s.repeated.MaxRep {
			elements = append(elements, member{value: orNull(u.read(s.children[0]))})
		}
	}
	return appendContainer(nil, basicArray, elements)
}

// readObject returns an object of the shredded fields and those in rest, which is the encoded remainder or nil.
func (u *unshredder) readObject(s *slot, rest []byte) []byte {
	var fields []member
	if rest != nil {
		var err error
		fields, err = decodeObject(rest, u.names)
		if slices.ContainsFunc(fields, func(field member) bool { return s.typed.Child(string(field.name)) != nil }) {
			err = errMalformed
		}
		u.err = cmp.Or(u.err, err)
	}
	for _, child := range s.children {
		value := u.read(child)
		if id, known := u.ids[child.group.Name]; value != nil && known {
			fields = append(fields, member{u.names[id], id, value})
		} else if value != nil {
			u.err = cmp.Or(u.err, errMalformed)
		}
	}
	return appendContainer(nil, basicObject, fields)
}

func orNull(value []byte) []byte {
	if value == nil {
		return []byte{tagNull}
	}
	return value
}

func skip(leaves []*leaf) {
	for _, leaf := range leaves {
		leaf.take()
	}
}

// leaf reads a column an entry at a time. Its first error goes to err.
type leaf struct {
	column       *parquet.Column
	source       parquet.PageSource
	page         *parquet.Page
	entry, value int
	err          *error
}

func (l *leaf) ready() bool {
	if *l.err == nil && (l.page == nil || l.entry == l.page.Entries) {
		var err error
		l.page, err = l.source.Next()
		l.entry, l.value = 0, 0
		if !errors.Is(err, io.EOF) {
			*l.err = err
		}
	}
	return *l.err == nil && l.page != nil
}

// rep returns the next entry's repetition level. At the column's end it returns 0, as at the start of a row.
func (l *leaf) rep() uint8 {
	if !l.ready() {
		return 0
	}
	return l.page.RepLevel(l.entry)
}

func (l *leaf) def() uint8 {
	if !l.ready() {
		*l.err = cmp.Or(*l.err, errMalformed)
		return 0
	}
	return l.page.Level(l.entry, l.column)
}

// take consumes an entry and returns its value, or nil for a null. The value is valid until the leaf's next use.
func (l *leaf) take() []byte {
	def := l.def()
	if *l.err != nil {
		return nil
	}
	l.entry++
	if def < l.column.MaxDef {
		return nil
	}
	l.value++
	return l.page.Value(l.value - 1)
}

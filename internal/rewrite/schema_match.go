package rewrite

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

// schemaMatch is how much of a stored schema an output's schema shares. Each level includes those before it.
type schemaMatch int

const (
	unrelated schemaMatch = iota
	// keepsColumns means that each stored column is in the output with its name and type, perhaps among others.
	keepsColumns
	// sameTypes means that there are no others, and that the order is the same. Values may be stored differently.
	sameTypes
	identical
)

// compareSchemas returns the highest level at which two schemas match.
func compareSchemas(stored, output *parquet.Schema) schemaMatch {
	from, to := stored.Root.Children, output.Root.Children
	if slices.EqualFunc(from, to, identicalNodes) {
		return identical
	}
	if slices.EqualFunc(from, to, sameNameAndType) {
		return sameTypes
	}
	for _, field := range from {
		if kept := output.Root.Child(field.Name); kept == nil || !sameType(field, kept) {
			return unrelated
		}
	}
	return keepsColumns
}

func identicalNodes(a, b *parquet.Node) bool {
	sameID := a.FieldID == nil && b.FieldID == nil || a.FieldID != nil && b.FieldID != nil && *a.FieldID == *b.FieldID
	if a.Name != b.Name || a.Repetition != b.Repetition || a.Group != b.Group || a.Logical != b.Logical || !sameID {
		return false
	}
	if a.Group {
		return slices.EqualFunc(a.Children, b.Children, identicalNodes)
	}
	return a.Type == b.Type && a.Column.Width() == b.Column.Width()
}

func sameNameAndType(from, to *parquet.Node) bool { return from.Name == to.Name && sameType(from, to) }

// sameType reports whether two fields hold the same kind of value, however each stores it.
func sameType(from, to *parquet.Node) bool {
	if !from.Group && from.Type == parquet.Int96 && to.Logical.Kind == parquet.LogicalTimestamp {
		return to.Logical.UTC
	}
	if from.Group != to.Group || from.Logical != to.Logical || from.MaxRep != to.MaxRep {
		return false
	}
	switch {
	case !from.Group:
		return from.Logical.Kind == parquet.LogicalDecimal || from.Type == to.Type
	case from.Logical.Kind == parquet.LogicalList:
		_, fromElement := from.ListParts()
		_, toElement := to.ListParts()
		return fromElement != nil && sameType(fromElement, toElement)
	}
	return slices.EqualFunc(from.Children, to.Children, sameNameAndType)
}

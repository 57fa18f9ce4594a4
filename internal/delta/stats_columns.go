package delta

import (
	"cmp"
	"slices"
	"strings"
)

// StatsLeaf is a leaf of the schema that gets statistics. An array, a map, a variant and a user-defined
// type count as leaves.
type StatsLeaf struct {
	Type *Type
	Path []string // physical names
}

// Is reports whether two leaves are the same column.
func (l StatsLeaf) Is(other StatsLeaf) bool { return slices.Equal(l.Path, other.Path) }

// StatsLeaves gives, in the schema's order, the leaves that the table's properties or its clustering choose.
func (s *Snapshot) StatsLeaves() ([]StatsLeaf, error) {
	named, namedErr := s.Metadata.StatsColumns()
	leading, leadingErr := s.Metadata.IndexedColumns()
	clustering, clusteringErr := s.ClusteringColumns()
	if err := cmp.Or(namedErr, leadingErr, clusteringErr); err != nil {
		return nil, err
	}
	var leaves []StatsLeaf
	var walk func(fields []Field, logical, physical []string)
	walk = func(fields []Field, logical, physical []string) {
		for i := range fields {
			field := &fields[i]
			logical, physical := append(slices.Clip(logical), field.Name), append(slices.Clip(physical), field.PhysicalName)
			isLeading := named == nil && (leading < 0 || int64(len(leaves)) < leading)
			switch {
			case len(logical) == 1 && s.IsPartitionColumn(field.Name):
			case field.Type.Kind == Struct && !field.Type.UserDefined:
				walk(field.Type.Fields, logical, physical)
			case isLeading || isUnderAny(logical, named) || isUnderAny(physical, clustering):
				leaves = append(leaves, StatsLeaf{&field.Type, physical})
			}
		}
	}
	walk(s.Schema.Fields, nil, nil)
	return leaves, nil
}

func isUnderAny(leaf []string, columns [][]string) bool {
	return slices.ContainsFunc(columns, func(column []string) bool {
		return len(column) <= len(leaf) && slices.EqualFunc(column, leaf[:len(column)], strings.EqualFold)
	})
}

// IsPartitionColumn takes a top-level column's name as the schema spells it.
func (s *Snapshot) IsPartitionColumn(name string) bool {
	return slices.ContainsFunc(s.partitionFields, func(field Field) bool { return field.Name == name })
}

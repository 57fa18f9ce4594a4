package layout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/parquet/curve"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/sql"
)

// The tags of a sorted file. Ours name columns physically, so that they outlive a rename. The others are Spark's.
const (
	orderTag       = "LAKETUNE_SORTED_BY"
	runTag         = "LAKETUNE_SORT_RUN"
	cubeColumnsTag = "ZCUBE_ZORDER_BY"
	cubeTag        = "ZCUBE_ID"

	liquidProvider = "liquid"
)

// isClusteredByDatabricks reports whether a file belongs to a clustering whose state only Databricks can keep up. It
// may name the same provider as Spark's cubes do.
func isClusteredByDatabricks(file *delta.Add) bool {
	return len(file.Tags) > 0 && file.Tags["LIQUID_METADATA_ID"] != ""
}

// Column is a column that rows can be sorted by.
type Column struct {
	Logical, Physical []string
	Kind              delta.Kind
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// String spells the column as Spark does, with backquotes only where they are needed.
func (c Column) String() string {
	names := slices.Clone(c.Logical)
	for i, name := range names {
		if !plainName.MatchString(name) {
			names[i] = sql.QuoteName(name)
		}
	}
	return strings.Join(names, ".")
}

// Order is the columns that files are sorted by. A nil order stands for none.
type Order struct {
	Columns []Column
	// Liquid is set for a clustered table's own order.
	Liquid bool

	spelling
	// alike holds the tags of these columns in any sequence, which is not worth sorting again for.
	alike map[string]bool
	// adopted gives the run of each file that only the history shows to be in this order.
	adopted map[string]string
}

// spelling is an order as our tag and as Spark's hold it.
type spelling struct{ physical, logical string }

func spell(columns []Column) spelling {
	paths := make([][]string, len(columns))
	for i, column := range columns {
		paths[i] = column.Physical
	}
	physical, _ := json.Marshal(paths) // Strings always marshal.
	return spelling{string(physical), (&Order{Columns: columns}).NamesJSON()}
}

func newOrder(columns []Column, liquid bool) *Order {
	if len(columns) == 0 {
		return nil
	}
	order := &Order{columns, liquid, spell(columns), map[string]bool{}, map[string]string{}}
	order.permute(nil, columns)
	return order
}

func (o *Order) permute(placed, left []Column) {
	if len(left) == 0 {
		spelled := spell(placed)
		o.alike[spelled.physical], o.alike[spelled.logical] = true, true
	}
	for i, column := range left {
		o.permute(append(slices.Clip(placed), column), slices.Concat(left[:i], left[i+1:]))
	}
}

// Names spells each column.
func (o *Order) Names() (names []string) {
	if o != nil {
		for _, column := range o.Columns {
			names = append(names, column.String())
		}
	}
	return names
}

// NamesJSON spells the columns as the log's history does.
func (o *Order) NamesJSON() string {
	var quoted [][]byte
	for _, name := range o.Names() {
		quoted = append(quoted, jsonscan.AppendQuoted(nil, []byte(name)))
	}
	return "[" + string(bytes.Join(quoted, []byte(","))) + "]"
}

// Holds reports whether a file is known to be in this order.
func (o *Order) Holds(file *delta.Add) bool {
	return (o.alike[file.Tags[orderTag]] || o.alike[file.Tags[cubeColumnsTag]] || o.adopted[file.Path] != "") &&
		(!o.Liquid || file.ClusteringProvider == liquidProvider)
}

// Awaits reports whether a file has yet to be sorted. As in Spark, one that is clustered by a table's earlier columns
// waits for a full run.
func (o *Order) Awaits(file *delta.Add) bool {
	return !o.Holds(file) && (!o.Liquid || file.ClusteringProvider == "")
}

// SameColumns reports whether two orders have the same columns, in any sequence.
func (o *Order) SameColumns(other *Order) bool {
	return slices.Equal(slices.Sorted(slices.Values(o.Names())), slices.Sorted(slices.Values(other.Names())))
}

// Paths gives each column's logical path.
func (o *Order) Paths() (paths [][]string) {
	for _, column := range o.Columns {
		paths = append(paths, column.Logical)
	}
	return paths
}

// Mark tags a new file as sorted by a run. Spark leaves a table alone if all its files are of one run.
func (o *Order) Mark(file *delta.Add, run string) {
	file.Tags[orderTag], file.Tags[runTag] = o.physical, run
	if o.Liquid {
		file.Tags[cubeColumnsTag], file.Tags[cubeTag], file.ClusteringProvider = o.logical, run, liquidProvider
	}
}

// Inherit marks a new file whose rows all come from one file, in that file's order.
func Inherit(file, from *delta.Add) {
	file.ClusteringProvider = from.ClusteringProvider
	for name, value := range maps.All(from.Tags) {
		if name == orderTag || name == runTag || strings.HasPrefix(name, "ZCUBE_") {
			file.Tags[name] = value
		}
	}
}

// IsTaggedSorted reports whether a file's tags name any order.
func IsTaggedSorted(file *delta.Add) bool {
	return len(file.Tags) > 0 && (file.Tags[orderTag] != "" || file.Tags[cubeColumnsTag] != "")
}

func (o *Order) runOf(file *delta.Add) string {
	return cmp.Or(file.Tags[runTag], file.Tags[cubeTag], o.adopted[file.Path])
}

// OrderBy gives the order of some columns, named as users name them, or says why rows cannot be sorted by them.
func OrderBy(snapshot *delta.Snapshot, paths [][]string) (*Order, error) {
	columns, err := sortColumns(snapshot, paths, (*delta.Type).Field)
	return newOrder(columns, false), err
}

// OrderByUsable leaves out the columns that rows cannot be sorted by, and says why.
func OrderByUsable(snapshot *delta.Snapshot, paths [][]string) (*Order, []error) {
	return usableOrder(snapshot, paths, (*delta.Type).Field)
}

func usableOrder(snapshot *delta.Snapshot, paths [][]string, find member) (_ *Order, unusable []error) {
	var usable [][]string
	var columns []Column
	for _, path := range paths {
		if more, err := sortColumns(snapshot, append(usable, path), find); err == nil {
			usable, columns = append(usable, path), more
		} else {
			unusable = append(unusable, err)
		}
	}
	return newOrder(columns, false), unusable
}

// Clustering gives a clustered table's own order, or nil.
func Clustering(snapshot *delta.Snapshot) (*Order, error) {
	paths, err := snapshot.ClusteringColumns()
	if err != nil || !snapshot.HasFeature("clustering") {
		return nil, err
	}
	columns, err := sortColumns(snapshot, paths, (*delta.Type).PhysicalField)
	if err != nil {
		return nil, refusal.New("the table's clustering columns cannot be used: %v", err)
	}
	return newOrder(columns, true), nil
}

// member finds a field by one of its names.
type member func(*delta.Type, string) *delta.Field

func sortColumns(snapshot *delta.Snapshot, paths [][]string, find member) (columns []Column, err error) {
	if len(paths) > curve.MaxColumns {
		return nil, refusal.New("cannot sort by %d columns: each one weakens the others, and the most is %d", len(paths), curve.MaxColumns)
	}
	for _, path := range paths {
		column, err := sortColumn(snapshot, path, find)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(columns, func(other Column) bool { return slices.Equal(other.Physical, column.Physical) }) {
			return nil, sql.Errorf("column %s is named twice", column)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

func sortColumn(snapshot *delta.Snapshot, path []string, find member) (column Column, err error) {
	parent := &snapshot.Schema
	for _, name := range path {
		field := find(parent, name)
		if whole := strings.Join(path, "."); field == nil && find(&snapshot.Schema, whole) != nil {
			return column, sql.Errorf("a dot reaches into a struct: write %s for the column of that name", sql.QuoteName(whole))
		} else if field == nil {
			return column, sql.Errorf("the table has no column %s", Column{Logical: path})
		}
		column = Column{append(column.Logical, field.Name), append(column.Physical, field.PhysicalName), field.Type.Kind}
		parent = &field.Type
	}
	leaves, err := snapshot.StatsLeaves()
	switch {
	case err != nil:
		return column, err
	case parent.ParquetLeaf() == nil:
		return column, refusal.New("column %s has no minimum and maximum to skip files by: name columns of simple types, or such fields of a struct", column)
	case len(path) == 1 && snapshot.IsPartitionColumn(column.Logical[0]):
		return column, refusal.New("column %s is a partition column, so each file holds only one value of it already", column)
	case !slices.ContainsFunc(leaves, func(leaf delta.StatsLeaf) bool { return slices.Equal(leaf.Path, column.Physical) }):
		return column, refusal.New("the table keeps no statistics for column %s, so no reader could skip files by it: "+
			"add it to delta.dataSkippingStatsColumns first", column)
	}
	return column, nil
}

package layout

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/laketune/laketune/internal/delta"
)

// Orders gives the order of each partition.
type Orders struct {
	// Table applies wherever a partition has no order of its own.
	Table       *Order
	byPartition map[string]*Order
}

// Of takes a partition key.
func (o Orders) Of(partition string) *Order {
	if own := o.byPartition[partition]; own != nil {
		return own
	}
	return o.Table
}

// Mixed reports whether some partition has other columns than the table.
func (o Orders) Mixed() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.byPartition)), func(own *Order) bool { return own != o.Table && !own.SameColumns(o.Table) })
}

// OrderClues gathers what the files' tags say about their order. The newest file of a partition decides.
type OrderClues struct {
	newest map[string]clue
}

type clue struct {
	modified int64
	spelling
}

// Observe takes a live file.
func (c *OrderClues) Observe(file *delta.Add) {
	if !IsTaggedSorted(file) || file.ClusteringProvider != "" {
		return
	}
	if c.newest == nil {
		c.newest = map[string]clue{}
	}
	key := file.PartitionKey()
	if known, found := c.newest[key]; !found || file.ModificationTime > known.modified {
		c.newest[key] = clue{file.ModificationTime, spelling{file.Tags[orderTag], file.Tags[cubeColumnsTag]}}
	}
}

// Orders goes by the table's clustering, or else by tags and by the Z-orders among some commits, oldest first.
// Open-source Spark's Z-order writes no tags, so only its commit tells of it.
func (c *OrderClues) Orders(snapshot *delta.Snapshot, commits []delta.Commit) (Orders, error) {
	if snapshot.HasFeature("clustering") {
		order, err := Clustering(snapshot)
		return Orders{Table: order}, err
	}
	orders, resolved := Orders{byPartition: map[string]*Order{}}, map[spelling]*Order{}
	newest := int64(math.MinInt64)
	learn := func(partition string, found clue) {
		if _, done := resolved[found.spelling]; !done {
			resolved[found.spelling] = found.resolve(snapshot)
			resolved[found.spelling].Adopt(snapshot, commits)
		}
		if order := resolved[found.spelling]; order != nil {
			if orders.byPartition[partition] = order; found.modified >= newest {
				newest, orders.Table = found.modified, order
			}
		}
	}
	for _, commit := range commits {
		if len(commit.ZOrdered) > 0 {
			found := clue{commit.Timestamp.UnixMilli(), zOrderOf(commit)}
			for _, file := range commit.ZOrdered {
				learn(file.PartitionKey(), found)
			}
		}
	}
	// A Z-order rewrites whole partitions, so a file that has tags is the later word.
	for _, partition := range slices.Sorted(maps.Keys(c.newest)) {
		learn(partition, c.newest[partition])
	}
	return orders, nil
}

func zOrderOf(commit delta.Commit) spelling {
	return spelling{logical: commit.Details().Parameters["zOrderBy"]}
}

// Adopt takes the files of other engines' Z-orders by the same columns for sorted.
func (o *Order) Adopt(snapshot *delta.Snapshot, commits []delta.Commit) {
	for _, commit := range commits {
		if o != nil && len(commit.ZOrdered) > 0 && o.SameColumns(zOrderOf(commit).resolve(snapshot)) {
			for _, file := range commit.ZOrdered {
				o.adopted[file.Path] = strconv.FormatInt(commit.Version, 10)
			}
		}
	}
}

// resolve leaves out the columns that can no longer be sorted by.
func (s spelling) resolve(snapshot *delta.Snapshot) *Order {
	var paths [][]string
	find := (*delta.Type).PhysicalField
	if json.Unmarshal([]byte(s.physical), &paths) != nil {
		find, paths = (*delta.Type).Field, logicalPaths(snapshot, s.logical)
	}
	order, _ := usableOrder(snapshot, paths, find)
	return order
}

// logicalPaths reads a JSON list of names, which Spark's history does not put in backquotes.
func logicalPaths(snapshot *delta.Snapshot, text string) (paths [][]string) {
	var names []string
	_ = json.Unmarshal([]byte(text), &names) // What does not parse names no column.
	for _, name := range names {
		switch parsed, err := delta.ParseColumnList(name); {
		case snapshot.Schema.Field(name) != nil:
			paths = append(paths, []string{name})
		case err == nil && len(parsed) == 1:
			paths = append(paths, parsed[0])
		default:
			paths = append(paths, strings.Split(name, "."))
		}
	}
	return paths
}

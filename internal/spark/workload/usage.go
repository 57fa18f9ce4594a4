package workload

import (
	"cmp"
	"slices"

	"github.com/laketune/laketune/internal/spark/eventlog"
)

const (
	// maxKeptShare is the largest share of a table's rows that a filter may keep and still gain from skipping.
	maxKeptShare = 0.5
	// alternativeWeight discounts a column in an OR with others, which skips a file only if they all do.
	alternativeWeight = 0.25
	// A further column must have this share of the first one's weight, since each weakens the others.
	minWeightShare = 0.25
	maxColumns     = 4
)

// Usage is what queries do with one table.
type Usage struct {
	Queries int64 `json:"queries"`
	// Bytes is the size of the files that the scans were left with after skipping.
	Bytes int64 `json:"bytes_read"`
	// FileShare is the mean share of the table's files that a scan read.
	FileShare float64 `json:"files_read_share"`
	// Columns has the most filtered first.
	Columns []Column `json:"columns"`
	// ClusterBy is empty if the table's layout suits the queries. ClusterQueries counts those that would gain.
	ClusterBy      []string `json:"cluster_by"`
	ClusterQueries int64    `json:"cluster_by_queries"`

	gaining map[string]queries
}

// Column is what queries do with one column.
type Column struct {
	Name string `json:"column"`
	// Queries counts those that filter on it in a way that can skip files, Wrapped those that filter on a function
	// of it, and Joins those that join on it.
	Queries int64 `json:"queries"`
	Wrapped int64 `json:"wrapped_queries"`
	Joins   int64 `json:"join_queries"`
	// FileShare is that of the scans that filter on it, or nil if none does.
	FileShare *float64 `json:"files_read_share"`
	Partition bool     `json:"partition"`

	// weight is the bytes of the scans that would gain.
	weight float64
}

// Table is what is known of the table that was read.
type Table struct {
	// Size returns the files and rows at a version, or at the latest for -1. rows is zero if unknown.
	Size func(version int64) (files, rows int64)
	// Column returns the table's own spelling of a column, or "" if it has no such column.
	Column func(path string) string
}

type queries map[*eventlog.Query]bool

type tally struct {
	Column
	filtering, wrapping, joining, gaining queries
	shares, scans                         float64
}

// Usage returns the summary of the reads. ClusterBy is empty until Advise is called.
func (m Match) Usage(table Table) *Usage {
	usage := &Usage{Columns: []Column{}, ClusterBy: []string{}, gaining: map[string]queries{}}
	all := queries{}
	tallies := map[string]*tally{}
	names := map[string]string{} // from the log's spelling of a column to the table's
	for _, read := range m.Reads {
		files, rows := table.Size(read.Version)
		share := min(float64(read.Files)/float64(max(files, 1)), 1)
		all[read.Query] = true
		usage.Bytes += read.Bytes
		usage.FileShare += share / float64(len(m.Reads))
		kinds := map[string][]eventlog.UseKind{}
		for _, use := range read.Uses {
			if _, known := names[use.Column]; !known {
				names[use.Column] = table.Column(use.Column)
			}
			kinds[names[use.Column]] = append(kinds[names[use.Column]], use.Kind)
		}
		delete(kinds, "")
		for name, kinds := range kinds {
			if tallies[name] == nil {
				tallies[name] = &tally{Column: Column{Name: name}, filtering: queries{}, wrapping: queries{}, joining: queries{}, gaining: queries{}}
			}
			tallies[name].add(read, kinds, share, rows == 0 || float64(read.Kept) <= maxKeptShare*float64(rows))
		}
	}
	usage.Queries = int64(len(all))
	for name, t := range tallies {
		t.Queries = int64(len(t.filtering))
		t.Wrapped = int64(len(t.wrapping))
		t.Joins = int64(len(t.joining))
		if t.scans > 0 {
			t.FileShare = new(t.shares / t.scans)
		}
		usage.Columns = append(usage.Columns, t.Column)
		usage.gaining[name] = t.gaining
	}
	slices.SortFunc(usage.Columns, func(a, b Column) int {
		return cmp.Or(cmp.Compare(b.Queries, a.Queries), cmp.Compare(b.Wrapped+b.Joins, a.Wrapped+a.Joins), cmp.Compare(a.Name, b.Name))
	})
	return usage
}

func (t *tally) add(read Read, kinds []eventlog.UseKind, share float64, selective bool) {
	if slices.Contains(kinds, eventlog.JoinKey) {
		t.joining[read.Query] = true
	}
	best := slices.Min(kinds)
	switch best {
	case eventlog.JoinKey:
		return
	case eventlog.Wrapped:
		t.wrapping[read.Query] = true
		return
	}
	t.filtering[read.Query] = true
	t.shares += share
	t.scans++
	t.Partition = t.Partition || best == eventlog.Partition
	if selective && !t.Partition {
		// A filter that skips well today must still count, or the advised order would drop its column.
		weight := float64(read.Bytes) / max(share, 1e-6)
		if best == eventlog.Alternative {
			weight *= alternativeWeight
		}
		t.weight += weight
		t.gaining[read.Query] = true
	}
}

// Candidates returns the best columns to sort the files by, among the sortable ones.
func (u *Usage) Candidates(sortable func(name string) bool) (names []string) {
	columns := slices.DeleteFunc(slices.Clone(u.Columns), func(c Column) bool { return c.weight == 0 || !sortable(c.Name) })
	slices.SortStableFunc(columns, func(a, b Column) int { return cmp.Compare(b.weight, a.weight) })
	for _, column := range columns[:min(len(columns), maxColumns)] {
		if column.weight >= minWeightShare*columns[0].weight {
			names = append(names, column.Name)
		}
	}
	return names
}

// Advise records that the table should be clustered by some columns.
func (u *Usage) Advise(names []string) {
	gaining := queries{}
	for _, name := range names {
		for query := range u.gaining[name] {
			gaining[query] = true
		}
	}
	u.ClusterBy = names
	u.ClusterQueries = int64(len(gaining))
}

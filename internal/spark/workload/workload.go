// Package workload sums up what the queries in event logs do with each table. It neither reads nor prints.
package workload

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/spark/eventlog"
)

// Read is one scan, and the query that the user asked for.
type Read struct {
	*eventlog.Scan
	Query *eventlog.Query
}

// Workload holds the reads by eventlog.PathKey.
type Workload map[string][]Read

// Of leaves out Delta's own work, maintenance, and Fabric's warm-up.
func Of(applications []*eventlog.Application) Workload {
	w := Workload{}
	for _, application := range applications {
		for _, query := range application.Queries {
			if query.Internal || query.Maintenance || len(query.Stages) > 0 && query.Stages[0].Job.WarmUp() {
				continue
			}
			for _, scan := range query.Scans {
				if key := eventlog.PathKey(scan.Path); scan.Delta {
					w[key] = append(w[key], Read{scan, query.Root})
				}
			}
		}
	}
	return w
}

// Match is the reads of one table.
type Match struct {
	Reads []Read
	// ByName is the path in the logs, if only its last folder is the table's.
	ByName string
}

// Match takes the spellings of each table's path. A table that no path leads to is matched by its name, if only one
// table and one path have that name: a copy has another path, and OneLake knows a folder by names and by ids.
func (w Workload) Match(tables [][]string) []Match {
	matches, taken := make([]Match, len(tables)), map[string]bool{}
	name := func(key string) string { return strings.ToLower(path.Base(key)) }
	namesakes, loose := map[string]int{}, map[string][]string{}
	for i, spellings := range tables {
		for _, spelling := range spellings {
			if key := eventlog.PathKey(spelling); !taken[key] {
				matches[i].Reads, taken[key] = append(matches[i].Reads, w[key]...), true
			}
		}
		namesakes[name(eventlog.PathKey(spellings[0]))]++
	}
	for key := range w {
		loose[name(key)] = append(loose[name(key)], key)
	}
	for i, spellings := range tables {
		own := name(eventlog.PathKey(spellings[0]))
		if keys := loose[own]; len(keys) == 1 && !taken[keys[0]] && namesakes[own] == 1 {
			matches[i] = Match{w[keys[0]], w[keys[0]][0].Path}
		}
	}
	return matches
}

// Versions gives the versions that were read, the most often read first.
func (m Match) Versions() []int64 {
	reads := map[int64]int{}
	for _, read := range m.Reads {
		if read.Version >= 0 {
			reads[read.Version]++
		}
	}
	return slices.SortedFunc(maps.Keys(reads), func(a, b int64) int { return cmp.Or(reads[b]-reads[a], cmp.Compare(b, a)) })
}

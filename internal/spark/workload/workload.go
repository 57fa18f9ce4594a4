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

// Of returns the reads of Delta tables in some applications, without Delta's own work, maintenance, and Fabric's warm-up.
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
	// ByName is the path in the logs if it matched only by its last folder, and otherwise empty.
	ByName string
}

// Match returns the reads of each table, given the spellings of its path. A table whose path is not in the logs is
// matched by name, if only one table and one path have that name. That covers copies, and OneLake's names and ids.
func (w Workload) Match(tables [][]string) []Match {
	matches := make([]Match, len(tables))
	taken := map[string]bool{}
	name := func(key string) string { return strings.ToLower(path.Base(key)) }
	tablesByName := map[string]int{}
	keysByName := map[string][]string{}
	for i, spellings := range tables {
		for _, spelling := range spellings {
			if key := eventlog.PathKey(spelling); !taken[key] {
				matches[i].Reads = append(matches[i].Reads, w[key]...)
				taken[key] = true
			}
		}
		tablesByName[name(eventlog.PathKey(spellings[0]))]++
	}
	for key := range w {
		keysByName[name(key)] = append(keysByName[name(key)], key)
	}
	for i, spellings := range tables {
		own := name(eventlog.PathKey(spellings[0]))
		if keys := keysByName[own]; len(keys) == 1 && !taken[keys[0]] && tablesByName[own] == 1 {
			matches[i] = Match{w[keys[0]], w[keys[0]][0].Path}
		}
	}
	return matches
}

// Versions returns the versions that were read, the most often read first.
func (m Match) Versions() []int64 {
	reads := map[int64]int{}
	for _, read := range m.Reads {
		if read.Version >= 0 {
			reads[read.Version]++
		}
	}
	return slices.SortedFunc(maps.Keys(reads), func(a, b int64) int { return cmp.Or(reads[b]-reads[a], cmp.Compare(b, a)) })
}

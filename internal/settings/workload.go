package settings

import (
	"slices"
)

// Use is what a session's tables are mostly for.
type Use string

// The uses.
const (
	Writes     Use = "writes"
	SparkReads Use = "spark"
	SQLReads   Use = "sql"
	DirectLake Use = "directlake"
)

// Uses lists every use.
var Uses = []Use{Writes, SparkReads, SQLReads, DirectLake}

func (u Use) profile() string {
	return map[Use]string{Writes: WriteHeavy, SparkReads: ReadHeavyForSpark, SQLReads: ReadHeavyForSpark, DirectLake: ReadHeavyForPBI}[u]
}

func (u Use) noun() string {
	return map[Use]string{Writes: "heavy writing", SparkReads: "reading with Spark", SQLReads: "the SQL endpoint", DirectLake: "Direct Lake"}[u]
}

// Workload holds the uses, and in Basis how they are known. It is empty if they are unknown.
type Workload struct {
	Uses  []Use  `json:"uses"`
	Basis string `json:"basis"`
}

// The bases of a workload.
const (
	Stated   = "stated"
	OfTables = "tables"
	OfLog    = "event log"
)

// dominant is the share of a run's task time above which the run counts as only reading or only writing.
const dominant = 0.7

// WorkloadOfLog returns the workload that follows from the task time of the queries that wrote, and of those that only read.
func WorkloadOfLog(writing, reading float64) (workload Workload) {
	if total := writing + reading; total > 0 {
		workload.Basis = OfLog
		if reading/total < dominant {
			workload.Uses = append(workload.Uses, Writes)
		}
		if writing/total < dominant {
			workload.Uses = append(workload.Uses, SparkReads)
		}
	}
	return workload
}

// WorkloadOfTables returns the workload that follows from what reads the tables and how often they are written.
func WorkloadOfTables(tables []Table) (workload Workload) {
	if slices.ContainsFunc(tables, func(table Table) bool { return table.Busy && !table.DirectLake }) {
		workload = Workload{[]Use{Writes}, OfTables}
	}
	if slices.ContainsFunc(tables, func(table Table) bool { return table.DirectLake }) {
		workload = Workload{append(workload.Uses, DirectLake), OfTables}
	}
	return workload
}

// Profiles returns the profile for each environment that the workload needs.
func (w Workload) Profiles() []string {
	names := []string{}
	for _, use := range Uses {
		// The profile for Direct Lake serves the other readers as well.
		covered := use.profile() == ReadHeavyForSpark && slices.Contains(w.Uses, DirectLake)
		if slices.Contains(w.Uses, use) && !covered && !slices.Contains(names, use.profile()) {
			names = append(names, use.profile())
		}
	}
	return names
}

// targetProfile returns the profile that the settings should agree with: the workload's, or else the one that was chosen.
// It returns "" if there is not exactly one.
func (c *Config) targetProfile() string {
	switch wanted := c.Workload.Profiles(); len(wanted) {
	case 0:
		if profile, assumed := c.profile(); !assumed && profiles[profile] != nil {
			return profile
		}
	case 1:
		return wanted[0]
	}
	return ""
}

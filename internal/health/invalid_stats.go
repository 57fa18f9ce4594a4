package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var invalidStats = &Check{
	Name:    "invalid-stats",
	Summary: "Statistics that cannot be true, by which queries may lose rows",
	Explanation: `Readers trust the log's statistics to skip files and to answer COUNT, MIN and MAX, so false ones give wrong
results without an error. Any such file is critical.

Impossible are statistics that do not parse, a negative row count, more deleted rows or nulls than rows, and a minimum
above its maximum. With --deep, each file's footer is compared too: its row count, values outside the log's bounds, and
nulls that the log denies. Bounds that are wider than they need be are no fault. Nor are shortened strings, times cut to
the millisecond, NaN, or times up to 1900, which Spark's two calendars read differently.

A plain check parses the statistics of the first 1,024 files of each part of the log and of one in 256 after that, and
says so when that is not all. --deep parses all.

fix rewrites such files, unless the log has the wrong number of rows for one: it may then not be the file that was
committed.

Where the recent history shows a delta-rs before 1.6, the check also warns of files from an earlier laketune in which
such a release misses rows: those that lack a bound, or have a timestamp's maximum cut to the millisecond. fix rewrites
them too.`,
	Run: func(table *facts.Table) (findings []finding.Finding) {
		remedy := overwriteRemedy(table, collectStats+" and spark.databricks.delta.stats.skipping to false")
		for _, kind := range []struct {
			what   string
			faults facts.Faults
		}{{"Impossible statistics", table.Stats.Impossible}, {"Statistics that the footer contradicts", table.Footers.Contradicted}} {
			if kind.faults.Files > 0 {
				found := finding.Finding{
					Severity: finding.Critical,
					Message:  fmt.Sprintf("%s in %s, such as %s: %s", kind.what, units.Count(kind.faults.Files, "file"), kind.faults.Path, kind.faults.Detail),
					Evidence: faultEvidence(kind.faults),
					Remedy:   remedy,
				}
				if table.Stats.Miscounted+table.Footers.Miscounted == 0 {
					found = withRewriteRepair(table, facts.FalseStats, found, typical(table, kind.faults.Files))
				}
				findings = append(findings, found)
			}
		}
		return append(findings, misleadingStats(table)...)
	},
}

func misleadingStats(table *facts.Table) []finding.Finding {
	faults := table.Stats.Misleading
	if faults.Files == 0 {
		return nil
	}
	release := delta.ReadsAbsentBounds.EarlierWriter(table.History.Commits)
	if release == "" {
		return nil
	}
	found := finding.Finding{
		Severity: finding.Warning,
		Message: fmt.Sprintf("%s writes this table, and may miss rows by the statistics of %s, such as %s: %s",
			release, units.Count(faults.Files, "file"), faults.Path, faults.Detail),
		Evidence: faultEvidence(faults),
		Remedy:   "Upgrade deltalake to 1.6 or later",
	}
	found.Evidence["writer"] = release
	return only(withRewriteRepair(table, facts.FalseStats, found, typical(table, faults.Files)))
}

func faultEvidence(faults facts.Faults) finding.Evidence {
	return finding.Evidence{"files": faults.Files, "example": faults.Path, "detail": faults.Detail}
}

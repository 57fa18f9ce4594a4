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
	Summary: "Incorrect statistics, which can make queries miss rows",
	Explanation: `Readers trust the log's statistics to skip files and to answer COUNT, MIN and MAX, so
incorrect ones cause wrong results without an error. Any such file is critical.

Statistics are impossible if they do not parse, or have a negative row count, more deleted rows or nulls than rows, or a
minimum above its maximum. With --deep, each file's footer is compared too: its row count, values outside the log's
bounds, and nulls where the log records none. Bounds that are wider than necessary are not reported. Nor are truncated
strings, times truncated to the millisecond, NaN, or times up to 1900, which Spark's two calendars read differently.

Without --deep, the check parses the statistics of the first 1,024 files of each part of the log and of one in 256 after
that, and reports that it sampled. --deep parses all of them.

fix rewrites such files, unless the log has the wrong number of rows for one: that file may not be the file that was
committed.

If a delta-rs older than 1.6 wrote to the table recently, the check also warns about files from an earlier laketune in
which that release can miss rows. These files lack a bound, or have a timestamp's maximum truncated to the millisecond.
fix rewrites them too.`,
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
					found = withRewriteRepair(table, facts.FalseStats, found, estimateTally(table, kind.faults.Files))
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
	return only(withRewriteRepair(table, facts.FalseStats, found, estimateTally(table, faults.Files)))
}

func faultEvidence(faults facts.Faults) finding.Evidence {
	return finding.Evidence{"files": faults.Files, "example": faults.Path, "detail": faults.Detail}
}

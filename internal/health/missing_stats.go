package health

import (
	"fmt"
	"math"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/shell"
	"github.com/laketune/laketune/internal/units"
)

const maxUnskippableShare = 0.1

var missingStats = &Check{
	Name:    "missing-stats",
	Summary: "Files without statistics, which no query can skip",
	Explanation: fmt.Sprintf(`Readers skip files using the bounds and null counts that the log holds for them. A file
without them is read by every query. Fabric's writeHeavy profile has at times turned their collection off.

The check reports when more than %s of the files have no statistics, or only a row count though the table asks for more.
It is a warning at %d such files or more, except for Direct Lake, which skips nothing. A table of one file is not
checked. Files with only a row count are estimated from the sample that invalid-stats describes. Files whose bounds
laketune omitted on purpose, as for a NaN, do not count.

If the table's checkpoints drop statistics, a rewrite would help only until the next one, so the remedy is to change the
property first.`,
		units.Percent(maxUnskippableShare), layout.MinTableFiles),
	Run: func(table *facts.Table) []finding.Finding {
		stats := &table.Stats
		counted := table.Files - stats.Absent.Files - stats.Withheld
		countOnly := int64(math.Round(share(stats.CountOnly, stats.Examined) * float64(counted)))
		files := stats.Absent.Files + countOnly
		estimated := countOnly > 0 && stats.Examined < counted
		if table.Files < 2 || share(files, table.Files) <= maxUnskippableShare || table.Owner.Compacts() {
			return nil
		}
		found := finding.Finding{
			Severity: warningIf(files >= layout.MinTableFiles && table.Choices.Consumer != policy.DirectLake),
			Message: fmt.Sprintf("%s%s of %s cannot be skipped, for want of column statistics", about(estimated),
				units.Number(files), units.Count(table.Files, "file")),
			Evidence: finding.Evidence{
				"files_without_stats": stats.Absent.Files, "files_with_count_only": countOnly, "estimated": estimated,
			},
			Remedy: "Compaction gives statistics to the files that it merges. For the rest: " + overwriteRemedy(table, collectStats),
		}
		if checkpointsDropStats(table) {
			found.Remedy = "The table's checkpoints drop statistics, so a rewrite would not last. To keep them, run this and then fix: " +
				shell.Command("set", location(table), delta.StatsAsJSONProperty+"=true")
			return only(found)
		}
		return only(withRewriteRepair(table, facts.NoStats, found, estimateTally(table, files)))
	},
}

// checkpointsDropStats reports whether the table's next checkpoint would hold no statistics. If the struct property is
// unset, Spark writes struct statistics and delta-rs does not, so the answer depends on whether any were lost before.
func checkpointsDropStats(table *facts.Table) bool {
	metadata := &table.Snapshot.Metadata
	return metadata.Disabled(delta.StatsAsJSONProperty) && (metadata.Disabled(delta.StatsAsStructProperty) || table.Stats.Lost > 0)
}

const collectStats = "set spark.databricks.delta.stats.collect to true"

package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/shell"
	"github.com/laketune/laketune/internal/units"
)

const (
	// maxReplayedCommits is the longest interval that a common writer has by default.
	maxReplayedCommits      = 100
	criticalReplayedCommits = 1000
)

var staleCheckpoint = &Check{
	Name:    "stale-checkpoint",
	Summary: "Many commits to replay since the last checkpoint",
	Explanation: fmt.Sprintf(`To open a table, a reader fetches the last checkpoint and every commit since, one request each.
Spark writes a checkpoint every 10 commits and delta-rs every 100, but some writers never do.

The check warns above %d commits, or above twice delta.checkpointInterval if that is more, and is critical if there are
also more than %s. These figures are laketune's own.`, maxReplayedCommits, units.Number(criticalReplayedCommits)),
	Run: func(table *facts.Table) []finding.Finding {
		if !isCheckpointStale(table) {
			return nil
		}
		segment := table.Snapshot.Segment
		found := finding.Finding{
			Severity: finding.Warning,
			Message:  fmt.Sprintf("Every reader replays %s, since there is no checkpoint", units.Count(segment.Commits, "commit")),
			Evidence: finding.Evidence{"commits": segment.Commits, "checkpoint_version": checkpointVersion(table)},
			Remedy:   shell.Command("checkpoint", location(table)),
			Repair: upkeep(table, delta.OpCheckpoint, action.Repair{
				Action: action.Checkpoint{}, Files: segment.Commits, Benefit: float64(segment.Commits) * secondsPerCommit,
			}),
		}
		if segment.Checkpoint != nil {
			found.Message += fmt.Sprintf(" after version %d", segment.Checkpoint.Version)
		}
		if segment.Commits > criticalReplayedCommits {
			found.Severity = finding.Critical
		}
		if found.Repair.Refused {
			found.Remedy = fmt.Sprintf("Have the table's own writer make a checkpoint (%s)", found.Repair.WhyNotLocal())
		}
		return only(found)
	},
}

func isCheckpointStale(table *facts.Table) bool {
	interval, _ := table.Snapshot.Metadata.CheckpointInterval() // table-properties reports one that does not parse.
	commits := table.Snapshot.Segment.Commits
	return commits > maxReplayedCommits && commits-interval > interval
}

func checkpointVersion(table *facts.Table) *int64 {
	if checkpoint := table.Snapshot.Segment.Checkpoint; checkpoint != nil {
		return new(checkpoint.Version)
	}
	return nil
}

package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var emptyCommit = &Check{
	Name:    "empty-commit",
	Summary: "A commit file with nothing in it",
	Explanation: `Readers pass over an empty commit, so the table lacks the rows that it added and still has those that it
deleted. The usual cause is a writer that crashed, or is still at work, on a store that shows half-written files. Any
empty commit since the last checkpoint is critical.

laketune changes nothing in such a table. Were the commit filled after a rewrite, its rows would be there twice.`,
	Run: func(table *facts.Table) []finding.Finding {
		empty := table.Snapshot.EmptyCommits()
		if empty == nil {
			return nil
		}
		return only(finding.Finding{
			Severity: finding.Critical,
			Message:  fmt.Sprintf("%s, such as %s", units.Count(len(empty), "empty commit"), empty[0].Name),
			Evidence: finding.Evidence{"commits": len(empty), "version": empty[0].Version},
			Remedy: "Wait for its writer, or bring the file back from a backup. If its changes are lost for good, " +
				`write {"commitInfo":{}} into it and repeat them`,
		})
	},
}

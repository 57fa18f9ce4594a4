package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var emptyCommit = &Check{
	Name:    "empty-commit",
	Summary: "An empty commit file",
	Explanation: `Readers skip an empty commit, so the table lacks the rows that it added and still has
those that it deleted. The usual cause is a writer that crashed, or is still writing, on a store that shows half-written
files. Any empty commit since the last checkpoint is critical.

laketune does not modify such a table. If the commit were filled in after a rewrite, its rows would be duplicated.`,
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

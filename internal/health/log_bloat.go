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

const manyExpiredLogFiles = 1000

var logBloat = &Check{
	Name:    "log-bloat",
	Summary: "Log files that are past their retention",
	Explanation: fmt.Sprintf(`Commits and checkpoints older than delta.logRetentionDuration, 30 days by default, are
no longer needed, but they slow every listing of the log. Spark deletes them after a checkpoint; many other writers do
not.

The check counts exactly what a log clean-up would delete: everything before the newest checkpoint that is itself past
retention. It reports %d files or more, and warns at %s. It skips tables whose log laketune may not clean, such as those
with delta.enableExpiredLogCleanup set to false.`, facts.MinExpiredLogFiles, units.Number(manyExpiredLogFiles)),
	Run: func(table *facts.Table) []finding.Finding {
		expired := table.ExpiredLog
		if expired.Files < facts.MinExpiredLogFiles {
			return nil
		}
		return only(finding.Finding{
			Severity: warningIf(expired.Files >= manyExpiredLogFiles),
			Message:  fmt.Sprintf("%s of %s are past retention", units.Count(expired.Files, "log file"), units.Size(expired.Bytes)),
			Evidence: finding.Evidence{"expired_files": expired.Files, "expired_bytes": expired.Bytes},
			Remedy:   shell.Command("checkpoint", location(table), "--clean-log"),
			Repair: metadataRepair(table, delta.OpCleanLog, action.Repair{
				Action: action.CleanLog{}, Files: expired.Files, Bytes: expired.Bytes, Benefit: float64(expired.Files) * secondsPerLogName,
			}),
		})
	},
}

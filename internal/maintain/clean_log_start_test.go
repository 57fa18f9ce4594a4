package maintain

import (
	"slices"
	"strings"
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestCleanLogDeletesStagedCommitsUpToTheNewStart(t *testing.T) {
	const suffix = "016ae953-37a9-438e-8683-9a9a4a79a395.json"
	table := agedLog(t, Legacy)
	for _, name := range []string{"2." + suffix, "2.other.json", "3." + suffix, "4." + suffix} {
		table.Write("_delta_log/_staged_commits/"+strings.Repeat("0", 19)+name, "{}")
	}
	cleanLog(t, table)
	left := strings.Join(table.Names("_delta_log/_staged_commits"), " ")
	Equal(t, "staged", strings.ReplaceAll(left, strings.Repeat("0", 19), ""), "2.other.json 4."+suffix)
}

func TestCleanLogLeavesNoHintToADeletedCheckpoint(t *testing.T) {
	table := agedLog(t, Legacy)
	table.Write("_delta_log/_last_checkpoint", `{"version":1,"size":3}`)
	cleanLog(t, table)
	Equal(t, "hint", table.Read("_delta_log/_last_checkpoint"), `{"version":3,"size":5,"numOfAddFiles":3}`)
}

func TestCleanLogLeavesAClassicCheckpointForOlderReaders(t *testing.T) {
	table := agedLog(t, Features("+v2Checkpoint"), "delta.checkpointPolicy=v2")
	hint := table.Read("_delta_log/_last_checkpoint")
	cleanLog(t, table)
	Equal(t, "has one", slices.Contains(table.Names(""), LogName(3, "checkpoint.parquet")), true)
	Equal(t, "hint", table.Read("_delta_log/_last_checkpoint"), hint)
	Equal(t, "latest checkpoint is V2", table.Latest().Segment.Checkpoint.V2, true)
	Equal(t, "deleted by a second run", cleanLog(t, table).FilesDeleted, 0)
}

package delta_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/laketune/laketune/internal/delta/deltatest"
)

const hintPath = "_delta_log/_last_checkpoint"

func TestCheckpointRepairsAWrongHint(t *testing.T) {
	for _, wrong := range []string{
		`{"version":99,"size":3}`,
		`{"version":1,"size":4,"parts":3}`,
		`{"version":1,"size":4,"v2Checkpoint":{"path":"gone.json"}}`,
		`{"vers`,
	} {
		for _, hasCheckpoint := range []bool{false, true} {
			table := New(t, Legacy, Metadata(), Add("a"))
			table.WriteCommit(1, Add("b"))
			if hasCheckpoint {
				checkpoint(t, table)
			}
			table.Write(hintPath, wrong)
			Equal(t, "repaired "+wrong, checkpoint(t, table).HintRepaired, true)
			hint := table.Read(hintPath)
			if !strings.HasPrefix(hint, `{"version":1,"size":4,`) || !strings.HasSuffix(hint, `"numOfAddFiles":2}`) || strings.Contains(hint, "parts") {
				t.Errorf("%s became %s", wrong, hint)
			}
			Equal(t, "repaired again", checkpoint(t, table).HintRepaired, false)
		}
	}
}

func TestRepairKeepsAHintThatShowsALoss(t *testing.T) {
	const hint = `{"version":0,"parts":2,"numOfAddFiles":2}`
	table := New(t, Legacy, Metadata(), Add("a"))
	checkpoint(t, table)
	table.Write(hintPath, hint)
	_, err := table.Latest().WriteCheckpoint(t.Context(), time.Now())
	Fails(t, err, "1 of the 2 files")
	Equal(t, "hint", table.Read(hintPath), hint)
}

func TestHintDanglesOnlyWithNoCheckpointAtOrAfterIt(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	stale := table.Latest()
	table.WriteCommit(1, Add("b"))
	checkpoint(t, table)
	table.WriteCommit(2, Add("c"))
	dangling, err := stale.DanglingHint(t.Context())
	Must(t, err)
	Equal(t, "hint of a checkpoint written since the snapshot", dangling, nil)

	for hint, want := range map[string]*int64{
		`{"version":0}`: nil, `{"version":1}`: nil, `nonsense`: nil, `{"version":2}`: new(int64(2)), `{"version":9}`: new(int64(9)),
	} {
		table.Write(hintPath, hint)
		dangling, err := table.Latest().DanglingHint(t.Context())
		Must(t, err)
		Equal(t, hint, dangling, want)
	}
}

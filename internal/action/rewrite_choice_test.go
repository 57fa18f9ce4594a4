package action

import (
	"fmt"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
)

// filesOf returns files of 1 MiB, each a millisecond younger than the last.
func filesOf(partition string, count int) (files []delta.Add) {
	for i := range count {
		file := delta.Add{Path: fmt.Sprint(partition, i), Size: policy.MiB, ModificationTime: int64(i)}
		if partition != "" {
			file.PartitionValues = map[string]*string{"p": &partition}
		}
		files = append(files, file)
	}
	return files
}

var roomyRules = layout.Rules{Target: policy.GiB}

func keyOf(partition string) string { return filesOf(partition, 1)[0].PartitionKey() }

func TestOnlyTheHotZoneIsDeferred(t *testing.T) {
	hot := newHotZone(delta.Commit{Operation: "MERGE", Version: 7})
	hot.include(keyOf("today"), 8)
	hot.include(keyOf("today"), 6)
	work, paths := fileChoice{hot: hot}.choose([][]delta.Add{filesOf("old", 10), filesOf("today", 10)}, roomyRules)
	deltatest.Equal(t, "taken", []any{work.Files, paths["old9"], paths["today5"], paths["today6"]}, []any{int64(16), true, true, false})
	deltatest.Equal(t, "deferral", work.Deferred.String(),
		"4 files (4.0 MiB) deferred: a recurring MERGE (last at version 7) is likely to touch them")
}

func TestUnsafePathsAreMovedOutOfTheHotZone(t *testing.T) {
	hot := newHotZone(delta.Commit{Operation: "MERGE"})
	hot.include(keyOf("Zürich"), 0)
	hot.include(keyOf("Bern"), 0)
	for moves, files := range map[bool]int64{true: 3, false: 0} {
		work, _ := fileChoice{hot: hot, movesUnsafePaths: moves}.choose([][]delta.Add{filesOf("Zürich", 3), filesOf("Bern", 2)}, roomyRules)
		deltatest.Equal(t, "files", work.Files, files)
		deltatest.Equal(t, "held", work.HeldCode == ActiveWriter, !moves)
	}
}

func TestARewriteTakesNoMoreThanWasApproved(t *testing.T) {
	approved, _ := fileChoice{}.choose([][]delta.Add{filesOf("a", 4)}, roomyRules)
	bins := [][]delta.Add{filesOf("a", 9), filesOf("b", 9)}
	_, paths := fileChoice{approved: &approved.Estimate}.choose(bins, roomyRules)
	deltatest.Equal(t, "paths", paths, map[string]bool{"a0": true, "a1": true, "a2": true, "a3": true})
	_, paths = fileChoice{approved: &Estimate{Files: 12, Bytes: policy.GiB}}.choose(bins, roomyRules)
	deltatest.Equal(t, "paths of an approval that names no partition", len(paths), 0)
}

func TestACompactionLeavesAPurgeOnlyTheOtherPartitions(t *testing.T) {
	compaction := Optimize{Partitions: map[string]bool{keyOf("x"): true}}
	_, rest := compaction.Absorb(Purge{Partitions: map[string]bool{keyOf("x"): true, keyOf("y"): true}})
	_, paths := fileChoice{except: rest.(Purge).except}.choose([][]delta.Add{filesOf("x", 2), filesOf("y", 2)}, roomyRules)
	deltatest.Equal(t, "paths", paths, map[string]bool{"y0": true, "y1": true})
}

func TestOnlyTheLatestRunOfMutationsCounts(t *testing.T) {
	now := time.Now()
	commit := func(operation string, removed int, ago time.Duration) delta.Commit {
		return delta.Commit{Operation: operation, FilesRemoved: removed, Timestamp: now.Add(-ago)}
	}
	run := latestMutations([]delta.Commit{
		commit("OPTIMIZE", 9, 0), commit("MERGE", 0, time.Minute), commit("MERGE", 1, 2*time.Minute), commit("WRITE", 1, 3*time.Minute),
		commit("DELETE", 2, 4*time.Minute), commit("UPDATE", 3, 5*time.Hour),
	})
	if len(run) != 2 || run[0].FilesRemoved != 1 || run[1].Operation != "DELETE" {
		t.Errorf("got %+v", run)
	}
}

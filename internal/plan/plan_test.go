package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

func describe(steps []Step) string {
	var words []string
	for _, step := range steps {
		words = append(words, fmt.Sprintf("%s:%d", step.Action, step.Files))
	}
	return strings.Join(words, " ")
}

func stepsFor(present map[string]string, repairs ...finding.Repair) []Step {
	findings := []finding.Finding{{Check: "has-no-repair"}}
	for i := range repairs {
		repairs[i].Engine = finding.Local
		findings = append(findings, finding.Finding{Check: fmt.Sprint("check-", i), Repair: &repairs[i]})
	}
	return For(target.Table{Name: "t"}, findings, present)
}

// filesOf gives files of 1 MiB, each a millisecond younger than the last.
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

func keyOf(partition string) string { return filesOf(partition, 1)[0].PartitionKey() }

var roomyRules = layout.Rules{Target: policy.GiB}

func rewriteOf(table string, bins ...[]delta.Add) Step {
	step := Step{Table: table, Location: "/" + table, Action: finding.Optimize, Engine: finding.Local}
	step.Choose(bins, roomyRules, HotZone{}, nil)
	return step
}

func tableOf(steps ...Step) Table {
	return Table{Target: target.Table{Name: steps[0].Table, Location: steps[0].Location}, Steps: steps}
}

func TestStepsComeInTheSafeOrder(t *testing.T) {
	steps := stepsFor(nil,
		finding.Repair{Action: finding.CleanLog}, finding.Repair{Action: finding.Checkpoint}, finding.Repair{Action: finding.Vacuum},
		finding.Repair{Action: finding.SetProperties, Properties: map[string]string{"a": "1"}},
		finding.Repair{Action: finding.Optimize, Files: 9, Partitions: map[string]bool{"x": true}},
		finding.Repair{Action: finding.SetProperties, Properties: map[string]string{"b": "2"}},
		finding.Repair{Action: finding.Purge, Files: 2, Partitions: map[string]bool{"x": true, "y": true}})
	deltatest.Equal(t, "steps", describe(steps), "purge:2 optimize:9 properties:0 vacuum:0 checkpoint:0 clean-log:0")
	deltatest.Equal(t, "the purge's partitions", [2]bool{steps[0].covers("x"), steps[0].covers("y")}, [2]bool{false, true})
	deltatest.Equal(t, "properties", steps[2].Properties, map[string]string{"a": "1", "b": "2"})

	var running []Step
	for _, step := range steps {
		if step.Allow([]finding.Action{finding.CleanLog}); step.Runs() {
			running = append(running, step)
		}
	}
	deltatest.Equal(t, "allowed", describe(running), "purge:2 optimize:9 checkpoint:0 clean-log:0")
}

func TestACompactionTakesInAPurgeOfTheSamePartitions(t *testing.T) {
	steps := stepsFor(nil,
		finding.Repair{Action: finding.Purge, Files: 2, Partitions: map[string]bool{"x": true}},
		finding.Repair{Action: finding.Optimize, Files: 9, Partitions: map[string]bool{"x": true}})
	deltatest.Equal(t, "steps", describe(steps), "optimize:9")
	deltatest.Equal(t, "checks", steps[0].Checks, []string{"check-1", "check-0"})
}

func TestRetentionIsNeverShortened(t *testing.T) {
	const files, log = "delta.deletedFileRetentionDuration", "delta.logRetentionDuration"
	for _, c := range []struct {
		presentKey, present, key, wanted string
		kept                             bool
	}{
		{files, "interval 1 hours", files, "interval 7 days", true},
		{files, "interval 2 weeks", files, "interval 7 days", false},
		{files, "for ever", files, "interval 7 days", false},
		{"other", "", files, "interval 6 days", false},
		{"other", "", log, "interval 29 days", false},
		{"other", "", log, "interval 31 days", true},
		{files, "for ever", "delta.autoOptimize.autoCompact", "true", true},
	} {
		steps := stepsFor(map[string]string{c.presentKey: c.present},
			finding.Repair{Action: finding.SetProperties, Properties: map[string]string{c.key: c.wanted}})
		deltatest.Equal(t, fmt.Sprint(c), len(steps) == 1, c.kept)
	}
}

func TestTablesAreRankedByBenefitPerCost(t *testing.T) {
	worth := func(name string, files int, benefit float64, held string) Table {
		step := rewriteOf(name, filesOf("", files))
		step.benefit, step.Held = benefit, held
		return tableOf(step)
	}
	tables := []Table{worth("held", 2, 1000, "for now"), worth("dear", 1000, 50, ""), worth("slight", 10, 1, ""), worth("cheap", 10, 5, "")}
	Rank(tables)
	for i, want := range []string{"cheap", "slight", "dear", "held"} {
		deltatest.Equal(t, "rank", tables[i].Target.Name, want)
	}
}

func TestABudgetIsASizeOrATime(t *testing.T) {
	for text, want := range map[string]Budget{
		"50GB": {Bytes: 50 * policy.GiB}, "1.5 tb": {Bytes: 3 * policy.TiB / 2}, "4096": {Bytes: 4096},
		"30min": {Time: 30 * time.Minute}, "2h": {Time: 2 * time.Hour}, "1h30m": {Time: 90 * time.Minute},
		"30m": {}, "0": {}, "0s": {}, "-1GB": {}, "soon": {}, "": {},
	} {
		var budget Budget
		if err := budget.Set(text); budget != want || (err != nil) != (want == Budget{}) {
			t.Errorf("%q gave %+v, %v", text, budget, err)
		}
	}
}

func TestABudgetIsSharedOutInOrder(t *testing.T) {
	for _, c := range []struct {
		budget              Budget
		first, second, over string
	}{
		{Budget{}, "optimize:10 checkpoint:0", "optimize:100", ""},
		{Budget{Bytes: 110 * policy.MiB}, "optimize:10 checkpoint:0", "optimize:100", ""},
		{Budget{Bytes: 35 * policy.MiB}, "optimize:10 checkpoint:0", "optimize:25", "optimize:75"},
		{Budget{Bytes: 11 * policy.MiB}, "optimize:10 checkpoint:0", "", "optimize:100"}, // One file alone gains nothing.
		{Budget{Time: time.Second}, "optimize:10 checkpoint:0", "optimize:31", "optimize:69"},
		{Budget{Time: time.Millisecond}, "", "", "optimize:10 checkpoint:0 optimize:100"},
	} {
		tables := []Table{
			tableOf(rewriteOf("a", filesOf("", 10)), Step{Action: finding.Checkpoint, Engine: finding.Local}),
			tableOf(rewriteOf("b", filesOf("", 100))),
		}
		over := c.budget.Apply(tables)
		deltatest.Equal(t, c.budget.String(),
			[]string{describe(tables[0].Steps), describe(tables[1].Steps), describe(over)}, []string{c.first, c.second, c.over})
	}
}

func TestEstimatesFollowTheWorkAndThePlace(t *testing.T) {
	small, large := rewriteOf("t", filesOf("", 10)).Estimated(), rewriteOf("t", filesOf("", 100)).Estimated()
	remote := large
	remote.Location = "s3://bucket/t"
	if *small.EstimatedSeconds >= *large.EstimatedSeconds || *large.EstimatedSeconds >= *remote.Estimated().EstimatedSeconds {
		t.Error("the estimates are out of order")
	}
	deltatest.Equal(t, "reload", large.EstimatedReloadBytes, 100*policy.MiB)
	vacuum := Step{Action: finding.Vacuum, Engine: finding.Local, Bytes: policy.GiB}.Estimated()
	deltatest.Equal(t, "reload after a vacuum", vacuum.EstimatedReloadBytes, 0)
}

func TestOnlyTheHotZoneIsDeferred(t *testing.T) {
	hot := NewHotZone(delta.Commit{Operation: "MERGE", Version: 7})
	hot.Touched(keyOf("today"), 8)
	hot.Touched(keyOf("today"), 6)
	step := rewriteOf("t")
	paths := step.Choose([][]delta.Add{filesOf("old", 10), filesOf("today", 10)}, roomyRules, hot, nil)
	deltatest.Equal(t, "taken", []any{step.Files, paths["old9"], paths["today5"], paths["today6"]}, []any{int64(16), true, true, false})
	deltatest.Equal(t, "deferral", step.Deferred.String(),
		"4 files (4.0 MiB) deferred: a recurring MERGE (last at version 7) is likely to touch them")
}

func TestARewriteTakesNoMoreThanWasApproved(t *testing.T) {
	approved, step := rewriteOf("t", filesOf("a", 4)), rewriteOf("t")
	paths := step.Choose([][]delta.Add{filesOf("a", 9), filesOf("b", 9)}, roomyRules, HotZone{}, &approved)
	deltatest.Equal(t, "paths", paths, map[string]bool{"a0": true, "a1": true, "a2": true, "a3": true})
}

func TestOtherStepsDoNoMoreThanWasApproved(t *testing.T) {
	set := Step{Action: finding.SetProperties, Properties: map[string]string{"same": "1", "changed": "2", "new": "3"}}
	set.Confine(Step{Properties: map[string]string{"same": "1", "changed": "1", "gone": "1"}})
	deltatest.Equal(t, "properties", set.Properties, map[string]string{"same": "1"})
	for files, runs := range map[int64]bool{4: true, 5: true, 6: false} {
		vacuum := Step{Action: finding.Vacuum, Engine: finding.Local, Files: files}
		vacuum.Confine(Step{Files: 5})
		deltatest.Equal(t, fmt.Sprint("a vacuum of ", files), vacuum.Runs(), runs)
	}
}

func TestPropertiesWaitOnlyForAFrequentWriter(t *testing.T) {
	for cadence, runs := range map[facts.Cadence]bool{
		{Active: true, IntervalSeconds: new(1800.0)}: false,
		{Active: true, IntervalSeconds: new(1801.0)}: true,
		{IntervalSeconds: new(60.0)}:                 true,
	} {
		step := Step{Action: finding.SetProperties, Engine: finding.Local, Properties: map[string]string{"a": "1"}}
		step.Await(facts.Writes{All: cadence})
		deltatest.Equal(t, fmt.Sprint(cadence.Active, *cadence.IntervalSeconds), step.Runs(), runs)
	}
}

func TestOnlyTheLatestRunOfMutationsCounts(t *testing.T) {
	now := time.Now()
	commit := func(operation string, removed int, ago time.Duration) delta.Commit {
		return delta.Commit{Operation: operation, FilesRemoved: removed, Timestamp: now.Add(-ago)}
	}
	run := Mutations([]delta.Commit{
		commit("OPTIMIZE", 9, 0), commit("MERGE", 0, time.Minute), commit("MERGE", 1, 2*time.Minute), commit("WRITE", 1, 3*time.Minute),
		commit("DELETE", 2, 4*time.Minute), commit("UPDATE", 3, 5*time.Hour),
	})
	if len(run) != 2 || run[0].FilesRemoved != 1 || run[1].Operation != "DELETE" {
		t.Errorf("got %+v", run)
	}
}

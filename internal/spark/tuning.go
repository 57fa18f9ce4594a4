package spark

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/spark/eventlog"
)

// Tuning is the settings for the next run of a job.
type Tuning struct {
	Runs     int       `json:"runs"`
	Settings []Setting `json:"settings"`
	Node     Node      `json:"node"`
	// ConfSet is for a cell of a notebook, and Configure for its first cell.
	ConfSet   string `json:"conf_set"`
	Configure string `json:"configure"`
}

// Setting is the advice on one. The values are spelled for Spark.
type Setting struct {
	Key     string `json:"key"`
	Current string `json:"current"`
	Advised string `json:"advised"`
	Reason  string `json:"reason"`
}

// Tune gives the settings that suit all the runs, or nil if none ran a task. A setting changes only where that would
// save the runs minSaving in all.
func Tune(applications []*eventlog.Application, minSaving time.Duration) *Tuning {
	var runs []*run
	for _, application := range applications {
		if r := newRun(application, minSaving); len(r.stages) > 0 {
			runs = append(runs, r)
		}
	}
	if runs == nil {
		return nil
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.Start, b.Start) })
	tuning := &Tuning{Runs: len(runs), Node: nodeFor(runs)}
	var statements, members []string
	for _, tuned := range []struct {
		setting
		check  *Check
		settle func([]*run, []instance) int64
	}{
		{shuffleSetting, shufflePartitions, settlePartitions},
		{broadcastSetting, broadcast, settleThreshold},
		{scanSetting, scanPartitions, settleScan},
	} {
		current, advised, reason := advise(runs, tuned.setting, tuned.check, tuned.settle)
		tuning.Settings = append(tuning.Settings, Setting{tuned.key, tuned.spell(current), tuned.spell(advised), reason})
		statements, members = append(statements, tuned.statement(advised)), append(members, fmt.Sprintf("    %q: %q", tuned.key, tuned.spell(advised)))
	}
	tuning.ConfSet = strings.Join(statements, "\n")
	tuning.Configure = fmt.Sprintf(`%%%%configure -f
{
  "driverCores": %[1]d, "driverMemory": "%[2]dg",
  "executorCores": %[1]d, "executorMemory": "%[2]dg",
  "conf": {
%[3]s
  }
}`, tuning.Node.Cores, tuning.Node.Memory/policy.GiB, strings.Join(members, ",\n"))
	return tuning
}

func advise(runs []*run, s setting, check *Check, settle func([]*run, []instance) int64) (current, advised int64, reason string) {
	var wishes []instance
	var had []int64
	for _, r := range runs {
		for _, one := range check.Run(r) {
			if one.stage != nil {
				one.query = one.stage.Job.Query
			}
			if one.wants != 0 {
				wishes, had = append(wishes, one), append(had, s.valueFor(r, one.query))
			}
		}
	}
	advised = settle(runs, wishes)
	var worst instance
	var saving float64
	for i, one := range wishes {
		// A stage gains only if the settled value lies in the direction that it asks for.
		if advised != had[i] && cmp.Compare(advised, had[i]) == cmp.Compare(one.wants, had[i]) {
			if saving += one.saving; one.saving >= worst.saving {
				worst, current = one, had[i]
			}
		}
	}
	if saving < runs[0].minSaving {
		kept := s.prevailing(runs[len(runs)-1])
		return kept, kept, "no other value would save enough"
	}
	if advised != worst.wants {
		worst.message += fmt.Sprintf("; that asks for %s, but other stages do not", s.spell(worst.wants))
	}
	return current, advised, worst.message
}

// settlePartitions gives what the largest shuffle needs: adaptive execution merges partitions, but splits only skewed ones.
func settlePartitions(runs []*run, wishes []instance) (most int64) {
	for _, one := range wishes {
		most = max(most, one.wants)
	}
	for _, r := range runs {
		for _, stage := range r.stages {
			if stage.Shuffle == eventlog.BySetting && !stage.Job.Streaming && !internal(stage) {
				most = max(most, r.partitionsFor(stage, 0))
			}
		}
	}
	return most
}

// settleThreshold lets a broadcast that was too big overrule those that were missed.
func settleThreshold(_ []*run, wishes []instance) (most int64) {
	for _, one := range wishes {
		if most = max(most, one.wants); one.kind == "too big" {
			return one.wants
		}
	}
	return most
}

// settleScan follows the wish that would save the most time.
func settleScan(_ []*run, wishes []instance) (best int64) {
	savings := map[int64]float64{}
	for _, one := range wishes {
		if savings[one.wants] += one.saving; savings[one.wants] >= savings[best] {
			best = one.wants
		}
	}
	return best
}

package spark

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/finding"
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
	var worst instance
	var saving float64
	for _, r := range runs {
		var longest *eventlog.Query
		for _, query := range r.queries {
			if longest == nil || query.Length() > longest.Length() {
				longest = query
			}
		}
		current = s.valueFor(r, longest)
	}
	kept := current
	for _, r := range runs {
		for _, one := range check.run(r) {
			if one.wants == 0 {
				continue
			}
			if wishes, saving = append(wishes, one), saving+one.saving; one.saving >= worst.saving {
				if worst = one; one.stage != nil {
					one.query = one.stage.Job.Query
				}
				current = s.valueFor(r, one.query)
			}
		}
	}
	if saving < runs[0].minSaving {
		return kept, kept, "no other value would save enough"
	}
	return current, settle(runs, wishes), worst.message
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

// Node is one of Fabric's sizes.
type Node struct {
	Size  string `json:"size"`
	Cores int64  `json:"cores"`
	// Memory is that of the driver or executor on it.
	Memory int64  `json:"memory_bytes"`
	Reason string `json:"reason"`
}

var nodes = []Node{
	{Size: "Small", Cores: 4, Memory: 28 * policy.GiB},
	{Size: "Medium", Cores: 8, Memory: 56 * policy.GiB},
	{Size: "Large", Cores: 16, Memory: 112 * policy.GiB},
	{Size: "XLarge", Cores: 32, Memory: 224 * policy.GiB},
	{Size: "XXLarge", Cores: 64, Memory: 400 * policy.GiB},
}

const (
	// A task that runs beside smaller ones can have about this share of the heap, and a broadcast should need no more than that.
	taskHeapShare, broadcastHeapShare = 0.3, 0.1
	// Beyond maxNodes, larger ones shuffle less over the network.
	maxNodes = 32
	// starterSeconds is the run below which the minutes to start a custom pool outweigh a smaller node.
	starterSeconds = 1800
)

// nodeFor gives the smallest node that meets every need. All sizes have about the same memory for each core, so a
// larger one helps a few large tasks, but not tasks that all spill.
func nodeFor(runs []*run) Node {
	size, reason := 0, "the work fits the smallest node, and runs long enough to be worth a custom pool's start"
	need := func(fits func(Node) bool, format string, args ...any) {
		at := slices.IndexFunc(nodes, fits)
		if at < 0 {
			at = len(nodes) - 1
		}
		if at > size {
			size, reason = at, fmt.Sprintf(format, args...)
		}
	}
	holds := func(bytes int64, share float64) func(Node) bool {
		return func(n Node) bool { return float64(n.Memory)*share >= float64(bytes) }
	}
	for _, r := range runs {
		if r.Length().Seconds() < starterSeconds {
			need(func(n Node) bool { return n.Size == "Medium" }, "the work fits the starter pool, which starts in seconds where other sizes take minutes")
		}
		cores := int64(ratio(r.Totals.TaskTime.Seconds(), length(r.busy)))
		need(func(n Node) bool { return n.Cores*maxNodes >= cores }, "the jobs kept %s busy", finding.Count(cores, "core"))
		for _, stage := range r.stages {
			if held := stage.TaskMemory + stage.TaskSpill; 2*stage.Spilling < stage.Tasks || stage.Planned < nodes[0].Cores {
				need(holds(held, taskHeapShare), "a task of stage %d needed %s", stage.ID, finding.Size(held))
			}
		}
		for _, query := range r.queries {
			for _, sent := range query.Broadcasts {
				need(holds(sent.Bytes, broadcastHeapShare), "query %d broadcast %s", query.ID, finding.Size(sent.Bytes))
			}
		}
		for _, one := range outOfMemory.run(r) {
			had := memoryOf(r.Properties["spark.executor.memory"])
			if one.kind == "driver" {
				had = memoryOf(r.Properties["spark.driver.memory"])
			}
			need(holds(had+1, 1), "the %s ran out of memory with %s", one.kind, finding.Size(had))
		}
	}
	node := nodes[size]
	node.Reason = reason
	return node
}

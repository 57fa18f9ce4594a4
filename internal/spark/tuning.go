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
	// ConfSet holds the settings as spark.conf.set calls, and Configure as a %%configure cell.
	ConfSet   string `json:"conf_set"`
	Configure string `json:"configure"`
}

// Setting is the advice on one Spark setting. The values are formatted as Spark takes them.
type Setting struct {
	Key     string `json:"key"`
	Current string `json:"current"`
	Advised string `json:"advised"`
	Reason  string `json:"reason"`
}

// Tune returns the settings that suit all the runs, or nil if none ran a task. A setting changes only where that would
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
		choose func([]*run, []instance) int64
	}{
		{shuffleSetting, shufflePartitions, choosePartitions},
		{broadcastSetting, broadcast, chooseThreshold},
		{scanSetting, scanPartitions, chooseScan},
	} {
		current, advised, reason := advise(runs, tuned.setting, tuned.check, tuned.choose)
		tuning.Settings = append(tuning.Settings, Setting{tuned.key, tuned.format(current), tuned.format(advised), reason})
		statements = append(statements, tuned.statement(advised))
		members = append(members, fmt.Sprintf("    %q: %q", tuned.key, tuned.format(advised)))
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

// advise returns a setting's current and advised values, and the reason. choose picks one value from those that the
// check's instances ask for.
func advise(runs []*run, s setting, check *Check, choose func([]*run, []instance) int64) (current, advised int64, reason string) {
	var requests []instance
	var ranWith []int64
	for _, r := range runs {
		for _, one := range check.Run(r) {
			if one.stage != nil {
				one.query = one.stage.Job.Query
			}
			if one.advised != 0 {
				requests = append(requests, one)
				ranWith = append(ranWith, s.valueFor(r, one.query))
			}
		}
	}
	advised = choose(runs, requests)
	var worst instance
	var saving float64
	for i, one := range requests {
		// A stage gains only if the settled value lies in the direction that it asks for.
		if advised != ranWith[i] && cmp.Compare(advised, ranWith[i]) == cmp.Compare(one.advised, ranWith[i]) {
			saving += one.saving
			if one.saving >= worst.saving {
				worst = one
				current = ranWith[i]
			}
		}
	}
	if saving < runs[0].minSaving {
		kept := s.prevailing(runs[len(runs)-1])
		return kept, kept, "no other value would save enough"
	}
	if advised != worst.advised {
		worst.message += fmt.Sprintf("; that asks for %s, but other stages do not", s.format(worst.advised))
	}
	return current, advised, worst.message
}

// choosePartitions returns what the largest shuffle needs: adaptive execution merges partitions, but splits only skewed ones.
func choosePartitions(runs []*run, requests []instance) (most int64) {
	for _, one := range requests {
		most = max(most, one.advised)
	}
	for _, r := range runs {
		for _, stage := range r.stages {
			if stage.Shuffle == eventlog.BySetting && !stage.Job.Streaming && !isDeltaLogStage(stage) {
				most = max(most, r.partitionsFor(stage, 0))
			}
		}
	}
	return most
}

// chooseThreshold returns the highest threshold that a missed broadcast needs, unless a broadcast was too big.
func chooseThreshold(_ []*run, requests []instance) (most int64) {
	for _, one := range requests {
		if one.kind == broadcastTooBig {
			return one.advised
		}
		most = max(most, one.advised)
	}
	return most
}

// chooseScan returns the value that would save the most time.
func chooseScan(_ []*run, requests []instance) (best int64) {
	savings := map[int64]float64{}
	for _, one := range requests {
		savings[one.advised] += one.saving
		if savings[one.advised] >= savings[best] {
			best = one.advised
		}
	}
	return best
}

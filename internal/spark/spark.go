// Package spark holds the checks of a Spark run, one in each file, and works out settings from runs.
// It neither reads nor prints.
package spark

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/units"
)

// DefaultMinSaving is the smallest saving of time that is reported by default.
const DefaultMinSaving = 5 * time.Second

const (
	// A finding is a warning if it costs at least this share of the run's working time.
	warningShare = 0.05
	// It is critical if it costs at least this share, and this many seconds.
	criticalShare, criticalSeconds = 0.3, 300
	// maxStages limits the stages that a finding names.
	maxStages = 20
)

// Check is one diagnosis of a run. Diagnose merges the instances that it returns into findings.
type Check = finding.Check[*run, instance]

// causesOf lists for a check the others whose finding, in the same stage, makes its own a symptom.
var causesOf = map[*Check][]*Check{
	shufflePartitions: {crossJoin},
	scanPartitions:    {crossJoin, smallFileScan},
	spill:             {crossJoin, taskSkew, shufflePartitions, scanPartitions, broadcast},
	gcPressure:        {crossJoin, taskSkew, shufflePartitions, scanPartitions, spill},
	outOfMemory:       {crossJoin, taskSkew, shufflePartitions, scanPartitions, spill},
	taskFailures:      {outOfMemory},
	streamLag:         {streamState},
	idleExecutors:     {taskSkew, shufflePartitions, scanPartitions},
}

// Checks lists every check, causes before their symptoms.
var Checks = []*Check{
	crossJoin,
	taskSkew,
	smallFileScan,
	smallFileWrite,
	broadcast,
	shufflePartitions,
	scanPartitions,
	spill,
	gcPressure,
	outOfMemory,
	taskFailures,
	nativeFallback,
	streamState,
	streamLag,
	idleExecutors,
	driverBound,
}

// Finding is what a check found, merged over all the places where it occurs.
type Finding struct {
	finding.Finding
	// Saving estimates the seconds by which the run could be shorter.
	Saving float64 `json:"saving_seconds"`
	// CausedBy names the check whose finding explains this one, or is nil. A symptom comes right after its cause.
	CausedBy *string `json:"caused_by"`
	// Stages holds the ids of the worst stages, worst first.
	Stages []int64 `json:"stages"`

	symptoms []*Finding
}

// instance is one occurrence of a problem. Instances of one kind are merged into a finding with the worst one's message.
type instance struct {
	kind string
	// stage and query may be nil.
	stage *eventlog.Stage
	query *eventlog.Query
	// saving is in seconds of the run. waste is a cost, in seconds of all executors, that does not make the run longer.
	saving, waste float64
	// minSeverity, if set, is the finding's lowest severity, and has it reported however little time it costs.
	minSeverity finding.Severity
	// anyStage makes this a symptom of a cause that was found anywhere.
	anyStage bool

	message, remedy string
	evidence        finding.Evidence
	// advised is the value of the check's setting that would help, or zero.
	advised int64
}

// claim is a check and a stage in which it found something. A nil stage means anywhere.
type claim struct {
	check *Check
	stage *eventlog.Stage
}

// Diagnose runs every check and returns the findings in order of the time they could save, with symptoms after their cause.
// A minSaving of zero means DefaultMinSaving.
func Diagnose(application *eventlog.Application, minSaving time.Duration) []Finding {
	r := newRun(application, minSaving)
	var causes []*Finding
	claims := map[claim]*Finding{}
	for _, check := range Checks {
		for _, group := range grouped(check, check.Run(r), claims) {
			found := r.merge(check, group.instances)
			if found == nil {
				continue
			}
			cause := cmp.Or(group.cause, found)
			if cause == found {
				causes = append(causes, found)
			} else {
				found.CausedBy = &cause.Check
				cause.symptoms = append(cause.symptoms, found)
				cause.Saving = max(cause.Saving, found.Saving)
				cause.Severity = max(cause.Severity, found.Severity)
			}
			claims[claim{check, nil}] = cmp.Or(claims[claim{check, nil}], cause)
			for _, one := range group.instances {
				claims[claim{check, one.stage}] = cmp.Or(claims[claim{check, one.stage}], cause)
			}
		}
	}
	slices.SortStableFunc(causes, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(b.Saving, a.Saving), cmp.Compare(b.Severity, a.Severity))
	})
	findings := []Finding{}
	for _, cause := range causes {
		findings = append(findings, *cause)
		for _, symptom := range cause.symptoms {
			findings = append(findings, *symptom)
		}
	}
	return findings
}

type group struct {
	cause     *Finding
	instances []instance
}

// grouped returns the instances grouped by their kind, and by the earlier finding that explains them.
func grouped(check *Check, instances []instance, claims map[claim]*Finding) (groups []*group) {
	type key struct {
		kind  string
		cause *Finding
	}
	known := map[key]*group{}
	for _, one := range instances {
		at := key{kind: one.kind}
		for _, earlier := range causesOf[check] {
			if one.stage != nil {
				at.cause = cmp.Or(at.cause, claims[claim{earlier, one.stage}])
			}
			if one.anyStage && earlier == causesOf[check][0] {
				at.cause = cmp.Or(at.cause, claims[claim{earlier, nil}])
			}
		}
		if known[at] == nil {
			known[at] = &group{cause: at.cause}
			groups = append(groups, known[at])
		}
		known[at].instances = append(known[at].instances, one)
	}
	return groups
}

// merge returns one finding for some instances, or nil if together they cost too little.
func (r *run) merge(check *Check, instances []instance) *Finding {
	slices.SortStableFunc(instances, func(a, b instance) int {
		return cmp.Or(cmp.Compare(b.minSeverity, a.minSeverity), cmp.Compare(b.saving+b.waste, a.saving+a.waste))
	})
	worst := instances[0]
	found := &Finding{Stages: []int64{}}
	var waste float64
	for _, one := range instances {
		found.Saving += one.saving
		waste += one.waste
		if one.stage != nil && len(found.Stages) < maxStages && !slices.Contains(found.Stages, one.stage.ID) {
			found.Stages = append(found.Stages, one.stage.ID)
		}
	}
	found.Saving = math.Round(min(found.Saving, r.Length().Seconds())*10) / 10
	cost := max(found.Saving, waste)
	if cost < r.minSaving && worst.minSeverity == 0 {
		return nil
	}
	found.Finding = finding.Finding{
		Check: check.Name, Severity: max(finding.Info, worst.minSeverity), Message: worst.message, Remedy: worst.remedy,
		Evidence: finding.Evidence{"instances": len(instances)},
	}
	switch share := ratio(cost, r.working); {
	case share >= criticalShare && found.Saving >= criticalSeconds:
		found.Severity = finding.Critical
	case share >= warningShare:
		found.Severity = max(found.Severity, finding.Warning)
	}
	if others := len(instances) - 1; others > 0 {
		found.Message += fmt.Sprintf(" (and %s like it)", units.Count(others, "other"))
	}
	maps.Copy(found.Evidence, worst.evidence)
	if stage := worst.stage; stage != nil {
		found.Evidence["stage"] = stage.ID
		found.Evidence["stage_name"] = stage.Name
		worst.query = stage.Job.Query
		if stage.Job.Group != "" {
			found.Evidence["job_group"] = stage.Job.Group
		}
	}
	if worst.query != nil {
		found.Evidence["query"] = worst.query.ID
	}
	return found
}

func ratio[N ~int64 | ~float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Seconds formats a duration, such as "40 ms", "2.5 s" or "12 min".
func Seconds(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", seconds*1000)
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 7200:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}

func formatMillis(length eventlog.Millis) string { return Seconds(length.Seconds()) }

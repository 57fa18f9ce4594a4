package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

const (
	// DefaultMaxDelay is the longest that a start is delayed by default.
	DefaultMaxDelay = 2 * time.Hour
	delayStep       = 5 * time.Minute
)

// Schedule lists the starts to delay, so that nothing waits or is refused on a capacity.
type Schedule struct {
	SKU    string  `json:"sku"`
	Delays []Delay `json:"delays"`
}

// Delay postpones all the runs of one item by the same time.
type Delay struct {
	Name      string `json:"name"`
	Workspace string `json:"workspace"`
	// Copy numbers an item's concurrent runs from 1. Each copy has a delay of its own.
	Copy    int       `json:"copy"`
	Runs    int       `json:"runs"`
	First   time.Time `json:"first_submitted"`
	Seconds float64   `json:"seconds"`
}

// lane is a series of runs of one item that do not overlap.
type lane struct {
	copy int
	jobs []job
}

// lanesOf returns the jobs that cannot be moved, and the lanes of the others. Lanes with the most runs come first, since
// they are the hardest to place. ok is false if an item has more concurrent runs than any schedule could spread out.
func lanesOf(jobs []job) (fixed []job, lanes []*lane, ok bool) {
	const maxCopies = 1000
	byItem := map[item][]*lane{}
	for _, next := range jobs {
		if !next.Queues {
			fixed = append(fixed, next)
			continue
		}
		own := byItem[itemOf(next.Session)]
		at := slices.IndexFunc(own, func(l *lane) bool { return l.jobs[len(l.jobs)-1].at+l.jobs[len(l.jobs)-1].seconds <= next.at })
		if at < 0 {
			at = len(own)
			if at == maxCopies {
				return nil, nil, false
			}
			own = append(own, &lane{copy: at + 1})
			byItem[itemOf(next.Session)] = own
			lanes = append(lanes, own[at])
		}
		own[at].jobs = append(own[at].jobs, next)
	}
	slices.SortStableFunc(lanes, func(a, b *lane) int { return cmp.Compare(len(b.jobs), len(a.jobs)) })
	return fixed, lanes, true
}

// stagger returns a schedule in which each lane in turn has the shortest delay at which it fits, or nil if one never fits.
func stagger(jobs []job, limits Limits, maxDelay time.Duration) *Schedule {
	fixed, lanes, ok := lanesOf(jobs)
	if !ok || len(lanes) == 0 {
		return nil
	}
	origin, end := jobs[0].at, int64(0)
	for _, job := range jobs {
		end = max(end, job.at+job.seconds)
	}
	inUse := make([]int32, end-origin+int64(maxDelay/time.Second)) // the cores in use in each second
	during := func(job job, delay time.Duration) []int32 {
		return inUse[job.at-origin+int64(delay/time.Second):][:job.seconds]
	}
	place := func(jobs []job, delay time.Duration) bool {
		for _, job := range jobs {
			if job.cores > limits.JobCores || int64(slices.Max(during(job, delay)))+job.cores > limits.Cores {
				return false
			}
		}
		for _, job := range jobs {
			for i, seconds := 0, during(job, delay); i < len(seconds); i++ {
				seconds[i] += int32(job.cores)
			}
		}
		return true
	}
	for i := range fixed {
		if !place(fixed[i:i+1], 0) {
			return nil
		}
	}
	schedule := &Schedule{SKU: limits.Name}
	moved := fixed
	for _, lane := range lanes {
		var delay time.Duration
		for !place(lane.jobs, delay) {
			delay += delayStep
			if delay > maxDelay {
				return nil
			}
		}
		if first := lane.jobs[0]; delay > 0 {
			schedule.Delays = append(schedule.Delays, Delay{
				Name: first.Name, Workspace: first.Workspace, Copy: lane.copy,
				Runs: len(lane.jobs), First: first.Submitted, Seconds: delay.Seconds(),
			})
		}
		for _, job := range lane.jobs {
			job.at += int64(delay / time.Second)
			moved = append(moved, job)
		}
	}
	if limits.dailyShare(busiestDayOf(moved)) > 1 {
		return nil
	}
	return schedule
}

var staggeredStarts = &Check{
	Name:    "staggered-starts",
	Summary: "A schedule with which the same jobs fit the capacity, or a smaller one",
	Explanation: fmt.Sprintf(`Jobs that all start on the hour need a capacity that is idle for the rest of it. The check postpones all
the runs of an item by one delay, in steps of %s up to --max-delay, until nothing waits or is refused. Only Spark job
definitions and notebooks from a pipeline or a schedule are moved. It does not know which jobs depend on each other, and
takes the first delay that fits, so it can miss a schedule that exists.

A schedule that ends waiting on the present capacity is a warning. One that allows a smaller capacity is for information.`,
		units.Span(delayStep)),
	Run: func(s *study) []finding.Finding {
		if s.Schedule == nil {
			return nil
		}
		severity := finding.Info
		var longest float64
		if s.present != nil && s.present.schedule != nil {
			severity = finding.Warning
		}
		for _, delay := range s.Schedule.Delays {
			longest = max(longest, delay.Seconds)
		}
		return only(finding.Finding{
			Severity: severity,
			Message: fmt.Sprintf("Delaying %s by up to %s lets every session start at once on %s", units.Count(len(s.Schedule.Delays), "job"),
				units.Span(time.Duration(longest)*time.Second), s.Schedule.SKU),
			Evidence: finding.Evidence{"sku": s.Schedule.SKU, "jobs": len(s.Schedule.Delays), "longest_delay_seconds": longest},
			Remedy:   "Shift their schedules as listed, unless other jobs wait for them",
		})
	},
}

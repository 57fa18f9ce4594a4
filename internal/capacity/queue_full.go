package capacity

import (
	"fmt"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var queueFull = &Check{
	Name:    causeQueue,
	Summary: "So many jobs waiting that the next is refused",
	Explanation: `When cores run out, Spark job definitions and notebooks from a pipeline or a schedule wait in a queue, first
in, first out, for at most 24 hours. Once the queue is full they are refused with HTTP 430. A trial capacity has no queue.

A refusal while that many such jobs had yet to start is critical. A queue that filled while no node was free, with no
refusal in the list, is a warning. The limits are under cores-exhausted.`,
	Run: func(s *study) []finding.Finding {
		if s.Limits == nil || s.Limits.Queue == nil || *s.Limits.Queue == 0 {
			return nil
		}
		var full []time.Time
		for _, step := range s.queued {
			if at := time.Unix(step.at, 0).UTC(); !s.Limits.queueHasRoom(step.level) && s.grown.at(at)+NodeCores > s.Limits.Cores {
				full = append(full, at)
			}
		}
		refusals := s.refusedFor(causeQueue)
		queue := fmt.Sprintf("queue of %d on %s", *s.Limits.Queue, s.Limits.Name)
		found := finding.Finding{
			Evidence: finding.Evidence{"refusals": len(refusals), "queue_limit": *s.Limits.Queue, "peak_waiting": s.PeakWaiting},
			Remedy:   "Submit fewer jobs at once: stagger schedules, lower a pipeline's parallelism, or share sessions by high concurrency",
		}
		switch {
		case len(refusals) > 0:
			found.Severity = finding.Critical
			found.Message = fmt.Sprintf("%s met an HTTP 430 because the %s was full, first at %s UTC",
				units.Count(len(refusals), "session"), queue, Clock(refusals[0].Time))
		case len(full) > 0:
			found.Severity = finding.Warning
			found.Message = fmt.Sprintf("The %s was full, first at %s UTC, when one more job would have met an HTTP 430",
				queue, Clock(full[0]))
		default:
			return nil
		}
		return only(found)
	},
}

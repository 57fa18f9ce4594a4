package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

const coldStart = 2 * time.Minute

var slowStarts = &Check{
	Name:    "slow-starts",
	Summary: "Sessions that took minutes to start although cores were free",
	Explanation: fmt.Sprintf(`A session from a starter pool starts in 5 to 10 seconds, and any other in 2 to 5 minutes. The list counts
that time as queued, so a wait does not by itself show that the capacity was full.

The check counts the sessions that took %s or more to start while there were cores for them. It is a warning if they are
half of all sessions and at least three, and otherwise for information.`, units.Span(coldStart)),
	Run: func(s *study) []finding.Finding {
		if s.Limits == nil {
			return nil
		}
		var waits []time.Duration
		for i := range s.sessions {
			session := &s.sessions[i]
			others := s.queued.at(session.Submitted) - 1 // Those ahead of it in the queue also wait for cores.
			free := s.grown.at(session.Submitted)+session.Cores*max(others+1, 1) <= s.Limits.Cores
			if wait := session.Started.Sub(session.Submitted); session.ran() && wait >= coldStart && free {
				waits = append(waits, wait)
			}
		}
		if len(waits) == 0 {
			return nil
		}
		severity := finding.Info
		typical := median(waits)
		if len(waits) >= 3 && 2*len(waits) >= len(s.sessions) {
			severity = finding.Warning
		}
		return only(finding.Finding{
			Severity: severity,
			Message: fmt.Sprintf("%d of %s took about %s to start although cores were free", len(waits),
				units.Count(len(s.sessions), "session"), units.Span(typical)),
			Evidence: finding.Evidence{"sessions": len(waits), "median_seconds": typical.Seconds()},
			Remedy:   "See what keeps them from the starter pool: laketune settings fabric://WORKSPACE/ENVIRONMENT",
		})
	},
}

func median(spans []time.Duration) time.Duration {
	if len(spans) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(spans))[len(spans)/2]
}

package capacity

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

// minWait is the shortest wait that a normal start does not explain.
const minWait = time.Minute

var coresExhausted = &Check{
	Name:    causeCores,
	Summary: "Sessions refused or kept waiting because every Spark core was taken",
	Explanation: fmt.Sprintf(`A capacity has two vCores for each CU, and bursts above that. When they are taken, a notebook that a
person or the API starts, and a lakehouse's job, is refused with HTTP 430; other work waits. Microsoft's limits:

%s

P1 to P4 equal F64 to F512. With job bursting off, one session is held to the base. Autoscale billing gives two vCores
for each CU of its maximum, and no burst.

A session counts as its driver and the executors that it asked for, since by default Fabric admits it on its minimum and
lets it grow only while cores are free. With conservative admission it counts as its maximum. A refusal while too few
cores were left is critical. It is a warning if that needs other sessions to have grown. So is a wait of %s or more for
that reason, and any time with no room for one Medium node.`, limitsTable(), units.Span(minWait)),
	Run: func(s *study) []finding.Finding {
		if s.Limits == nil {
			return nil
		}
		var waits int
		var longest, full time.Duration
		for i := range s.sessions {
			session := &s.sessions[i]
			if wait := session.admitted().Sub(session.Submitted); wait >= minWait && !session.Refused && s.lackedCores(session, s.cores) {
				waits++
				longest = max(longest, wait)
			}
		}
		for i := 1; i < len(s.cores); i++ {
			if level := s.cores[i-1].level; level > 0 && level+NodeCores > s.Limits.Cores {
				full += time.Duration(s.cores[i].at-s.cores[i-1].at) * time.Second
			}
		}
		refusals := s.refusedFor(causeCores)
		severity := finding.Warning
		var parts []string
		if len(refusals) > 0 {
			why := "if the others had grown to their maximum"
			if slices.ContainsFunc(refusals, func(refusal Refusal) bool { return refusal.Certain }) {
				severity = finding.Critical
				why = fmt.Sprintf("first at %s UTC", Clock(refusals[0].Time))
			}
			parts = append(parts, fmt.Sprintf("%s met an HTTP 430 for lack of cores, %s", units.Count(len(refusals), "session"), why))
		}
		if waits > 0 {
			parts = append(parts, fmt.Sprintf("%s waited for cores, for up to %s", units.Count(waits, "session"), units.Span(longest)))
		}
		if full > 0 {
			parts = append(parts, "there was no room for another node for "+units.Span(full))
		}
		if parts == nil {
			return nil
		}
		return only(finding.Finding{
			Severity: severity,
			Message:  fmt.Sprintf("Sessions asked for up to %d vCores, and %s has %d: %s", s.PeakCores, s.Limits.Name, s.Limits.Cores, strings.Join(parts, "; ")),
			Evidence: finding.Evidence{
				"peak_cores": s.PeakCores, "limit": s.Limits.Cores, "refusals": len(refusals), "waits": waits,
				"longest_wait_seconds": longest.Seconds(), "full_seconds": full.Seconds(),
			},
			Remedy: "Cancel idle sessions in Fabric's Monitor, use smaller pools, stagger starts, or move to a larger capacity",
		})
	},
}

package capacity

import (
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

const heavyShare = 0.8

var capacityThrottling = &Check{
	Name:    causeThrottling,
	Summary: "Refusals that neither cores nor the queue explain, or more use than a day pays for",
	Explanation: fmt.Sprintf(`Fabric spreads Spark's use over 24 hours, and throttles a capacity that has used up too much of its
future. A throttled capacity refuses Spark jobs and never queues them. The session list does not show that state, so
throttling is only ever named as possible: sessions in workspaces that you cannot see would look the same.

An HTTP 430 with cores free, or with room in the queue for a job that can wait, is a warning. So is Spark alone using
%s of the capacity's CU-hours in any 24 hours, at one CU for two vCores; above all of them it is critical. That share is
laketune's own, and does not apply under autoscale billing.`, units.Percent(heavyShare)),
	Run: func(s *study) (findings []finding.Finding) {
		const remedy = "Look for throttling at that time in the Capacity Metrics app. Cut other work, move to a larger capacity, or bill Spark by autoscale"
		if s.Limits == nil {
			if count := len(s.Report.Refusals); count > 0 {
				findings = only(finding.Finding{
					Severity: finding.Warning, Evidence: finding.Evidence{"refusals": count}, Remedy: "Give --sku",
					Message: units.Count(count, "session") + " met an HTTP 430; without the capacity's limits, cores, queue and throttling cannot be told apart",
				})
			}
			return findings
		}
		if refusals := s.refusedFor(causeThrottling); len(refusals) > 0 {
			first := refusals[0]
			found := finding.Finding{
				Severity: finding.Warning, Remedy: remedy,
				Message: fmt.Sprintf("%s met an HTTP 430 that the list does not explain, first at %s UTC with %d of %d vCores in use and %d queued: ",
					units.Count(len(refusals), "session"), Clock(first.Time), first.Cores, s.Limits.Cores, first.Queued),
				Evidence: finding.Evidence{"refusals": len(refusals), "cores_in_use": first.Cores, "queued": first.Queued},
			}
			if s.Limits.Autoscale {
				found.Message += "sessions may be missing from it"
				found.Remedy = "List the sessions of every workspace on the capacity"
			} else {
				found.Message += "the capacity may have been throttled"
			}
			findings = only(found)
		}
		if share := s.Limits.dailyShare(s.DailyCUHours); share >= heavyShare {
			found := finding.Finding{
				Severity: finding.Warning, Remedy: remedy, Evidence: finding.Evidence{"daily_cu_hours": s.DailyCUHours, "share": share},
				Message: fmt.Sprintf("In its busiest 24 hours Spark alone used about %s of what %s provides", units.Percent(share), s.Limits.Name),
			}
			if share > 1 {
				found.Severity = finding.Critical
			}
			findings = append(findings, found)
		}
		return findings
	},
}

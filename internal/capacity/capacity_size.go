package capacity

import (
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var capacitySize = &Check{
	Name:    "capacity-size",
	Summary: "The smallest SKU on which the same sessions neither wait nor are refused",
	Explanation: `The sessions are replayed on every SKU by Fabric's rules of admission. Each arrives when it was submitted, holds the
cores that it asked for, and runs for as long as it did. One that never ran takes the median time of its item's runs, and
one that was refused and tried again counts once. A SKU fits if nothing waits, nothing is refused, and Spark's busiest 24
hours are within its CU-hours.

This is an estimate for Spark alone: other work needs room too, and a session that cannot grow runs longer. The evidence
also names the SKU that fits with every session at its maximum. It is a warning if the present capacity does not fit. A
smaller SKU that fits is for information.`,
	Run: func(s *study) []finding.Finding {
		found := finding.Finding{Severity: finding.Info, Evidence: finding.Evidence{
			"smallest_sku": s.Smallest, "smallest_sku_staggered": s.SmallestStaggered, "smallest_sku_at_maximum": s.SmallestAtMaximum,
		}}
		if s.Smallest == nil {
			found.Severity = finding.Warning
			found.Message = "The sessions fit no SKU as they were submitted"
			found.Remedy = "Spread the workspaces over several capacities"
			return only(found)
		}
		smallest, _ := LimitsOf(*s.Smallest)
		found.Message = "The smallest SKU on which every session starts at once is " + smallest.Name
		switch present := s.present; {
		case present == nil:
			found.Remedy = "Leave room for the capacity's other work"
		case !present.Fits:
			found.Severity = finding.Warning
			found.Remedy = "Move to " + smallest.Name + ", or run less at once"
			found.Message += fmt.Sprintf("; on %s, %s would wait and %d be refused", present.SKU, units.Count(present.Queued, "session"), present.Refused)
			if s.Limits.Autoscale {
				found.Remedy = "Raise the maximum of autoscale billing, or run less at once"
			}
			if present.DailyShare > 1 {
				found.Message += ", and they draw " + units.Percent(present.DailyShare) + " of a day's capacity"
			}
		case smallest.BaseCores < s.Limits.BaseCores && !s.Limits.Autoscale:
			found.Remedy = "Before moving down, see in the Capacity Metrics app what other work needs, and check Direct Lake's limits with: laketune check --sku " + smallest.Name
		default:
			return nil
		}
		return only(found)
	},
}

package spark

import (
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

const gcShare, healthyGCShare = 0.15, 0.05

var gcPressure = &Check{
	Name:    "gc-pressure",
	Summary: "Tasks that wait for the garbage collector",
	Explanation: fmt.Sprintf(`An executor whose heap is nearly full stops again and again to free a little of it.

A stage counts when collection takes %s of its tasks' run time, which Dr. Elephant calls severe. The saving is the
time above %s.`, units.Percent(gcShare), units.Percent(healthyGCShare)),
	Run: func(r *run) (found []instance) {
		for _, stage := range r.stages {
			if share := min(ratio(stage.GCTime, stage.RunTime), 1); share >= gcShare {
				found = append(found, instance{
					stage: stage, saving: r.scaled(stage, (share-healthyGCShare)*stage.RunTime.Seconds()),
					message:  fmt.Sprintf("garbage collection took %s of the run time of stage %d", units.Percent(share), stage.ID),
					remedy:   "Unpersist what is no longer needed, use built-in functions in place of UDFs, and give each task less data or more memory",
					evidence: finding.Evidence{"gc_seconds": stage.GCTime, "run_seconds": stage.RunTime, "gc_share": share},
				})
			}
		}
		return found
	},
}

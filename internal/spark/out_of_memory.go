package spark

import (
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark/eventlog"
)

const fullHeap = 0.95

var outOfMemory = &Check{
	Name:    "out-of-memory",
	Summary: "An executor, a container or the driver that ran out of memory",
	Explanation: fmt.Sprintf(`Each of the three has another remedy.

| Where | Sign |
|---|---|
| executor | An OutOfMemoryError in a task, or exit code 52 |
| container | Exit code 137, a kill for exceeding memory limits, or a MemoryError in Python |
| driver | An OutOfMemoryError outside tasks, a result above spark.driver.maxResultSize, or a log that stops with the driver's heap %s full |

Exit code 143 and a scale-down are not counted. One occurrence is a warning, however short, and one that fails a job is
critical. The saving is the time of the failed tasks, or of the whole job if it failed. A driver that is killed may
leave no sign but a log without an end.`, finding.Percent(fullHeap)),
	Run: func(r *run) (found []instance) {
		seen := map[eventlog.Cause]bool{}
		for _, stage := range r.stages {
			for _, failure := range stage.Failures {
				if failure.Cause.Memory() {
					one := r.failed(stage, failure)
					found, seen[failure.Cause] = append(found, lackOf(failure.Cause, one)), true
				}
			}
		}
		for _, executor := range r.Executors {
			if executor.Loss.Memory() && !seen[executor.Loss] {
				found = append(found, lackOf(executor.Loss, instance{message: "executor " + executor.ID + " was lost"}))
			}
		}
		for _, one := range r.driverFailures(eventlog.DriverMemory) {
			found = append(found, lackOf(eventlog.DriverMemory, one))
		}
		if limit := memoryOf(r.Properties["spark.driver.memory"]); !r.Ended && ratio(r.DriverHeap, limit) >= fullHeap {
			found = append(found, lackOf(eventlog.DriverMemory, instance{
				message: fmt.Sprintf("the log has no end, and the heap reached %s of %s", finding.Size(r.DriverHeap), finding.Size(limit)),
			}))
		}
		return found
	},
}

func lackOf(cause eventlog.Cause, one instance) instance {
	switch cause {
	case eventlog.ExecutorMemory:
		one.kind, one.message = "executor", "an executor ran out of memory: "+one.message
		one.remedy = "Give each task less data, with more partitions and no huge groups or rows, or choose a larger node size"
	case eventlog.ContainerMemory:
		one.kind, one.message = "container", "a container passed its memory limit, or was killed as if it had: "+one.message
		one.remedy = "The memory is outside the heap: make pandas and Python UDFs hold less (spark.sql.execution.arrow.maxRecordsPerBatch), " +
			"raise spark.executor.memoryOverhead, or choose a larger node size"
	default:
		one.kind, one.message = "driver", "the driver was short of memory: "+one.message
		one.remedy = "Write large results to a table in place of collect() or toPandas(), broadcast less, or choose a larger driver"
	}
	if one.evidence == nil {
		one.evidence = finding.Evidence{}
	}
	one.evidence["where"], one.least = one.kind, max(one.least, finding.Warning)
	return one
}

// driverFailures gives the queries, and the jobs outside them, that failed for a cause.
func (r *run) driverFailures(cause eventlog.Cause) (found []instance) {
	told := map[*eventlog.Query]bool{}
	add := func(query *eventlog.Query, what string, id int64, during eventlog.Interval) {
		if query != nil && told[query.Root] {
			return
		} else if query != nil {
			told[query.Root] = true
		}
		found = append(found, instance{
			query: query, saving: during.Length().Seconds(), least: finding.Critical,
			message: fmt.Sprintf("%s %d failed after %s", what, id, took(during.Length())),
		})
	}
	for _, query := range r.Queries {
		if query.Failure == cause {
			add(query, "query", query.ID, query.Interval)
		}
	}
	for _, job := range r.Jobs {
		if job.Failure == cause {
			add(job.Query, "job", job.ID, job.Interval)
		}
	}
	return found
}

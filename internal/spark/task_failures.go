package spark

import (
	"cmp"
	"fmt"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/units"
)

const failureShare = 0.05

var taskFailures = &Check{
	Name:    "task-failures",
	Summary: "Work that failed and was done again, or that failed a job",
	Explanation: fmt.Sprintf(`Spark runs a failed task again, and also the finished tasks whose shuffle files went with a lost
executor.

Failures are grouped by the class of the exception. A stage counts when they are %s of its tasks or of their time, a
threshold of laketune's own. Whatever fails a job is critical. Killed, speculative and cancelled tasks do not count,
and lost shuffle files are attributed to the loss of an executor if there was one. The saving is the time of the failed
tasks, or of the whole job if it failed.`, units.Percent(failureShare)),
	Run: func(r *run) (found []instance) {
		lost := false
		for _, executor := range r.Executors {
			lost = lost || executor.Loss != 0
		}
		for _, stage := range r.stages {
			for _, failure := range stage.Failures {
				one := r.failed(stage, failure)
				if failure.Cause.Memory() ||
					one.minSeverity == 0 && max(ratio(failure.Tasks, stage.Tasks), ratio(failure.Lost, stage.TaskTime)) < failureShare {
					continue
				}
				switch {
				case failure.Cause == eventlog.Exception:
					one.kind = cmp.Or(failure.Class, "an unknown error")
					one.remedy = "Read the task's error in the Spark UI, and correct the code or the data"
				case failure.Cause == eventlog.LostExecutor || lost:
					one.kind = "a lost executor"
					one.anyStage = failure.Cause == eventlog.LostOutput
					one.remedy = "Read the end of that executor's log. If it stopped answering, look for long garbage collections"
				default:
					one.kind = "shuffle files that could not be fetched"
					one.remedy = "Look for executors that were scaled down or were too busy to answer"
				}
				one.message += ": " + one.kind
				one.evidence["cause"] = one.kind
				found = append(found, one)
			}
		}
		return found
	},
}

// failed returns the instance for a stage's tasks that failed for one cause.
func (r *run) failed(stage *eventlog.Stage, failure eventlog.Failure) instance {
	one := instance{
		stage:    stage,
		saving:   min(failure.Lost.Seconds()/min(r.cores(stage), float64(max(stage.Planned, 1))), stage.Active.Length().Seconds()),
		message:  fmt.Sprintf("%s of %s in stage %d failed", units.Number(failure.Tasks), units.Count(stage.Tasks, "task"), stage.ID),
		evidence: finding.Evidence{"failed_tasks": failure.Tasks, "lost_task_seconds": failure.Lost},
	}
	// Since Spark 4, an error that no retry could cure fails the job as itself.
	if job := stage.Job; stage.Failed && (job.Failure == eventlog.FailedStage || job.Failure == eventlog.Exception) {
		one.minSeverity = finding.Critical
		one.message = fmt.Sprintf("%s, and job %d with them", one.message, job.ID)
		one.saving = job.Length().Seconds() * ratio(failure.Tasks, stage.FailedTasks)
	}
	return one
}

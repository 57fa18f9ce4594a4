package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/target"
)

// maxSparkStages bounds the stages that a result lists for one application.
const maxSparkStages = 1000

// SparkResult is the diagnosis of some Spark runs, oldest first.
type SparkResult struct {
	Applications []SparkApplication `json:"applications"`
	// Tuning is nil if no task ran.
	Tuning *spark.Tuning `json:"tuning"`
	Errors []LogError    `json:"errors"`
}

// SparkApplication is the diagnosis of one attempt of one run.
type SparkApplication struct {
	ID           string          `json:"id"`
	Attempt      *string         `json:"attempt"`
	Name         string          `json:"name"`
	Location     string          `json:"location"`
	SparkVersion *string         `json:"spark_version"`
	Started      *time.Time      `json:"started"`
	Seconds      eventlog.Millis `json:"seconds"`
	// Partial is set if the log is not whole, and Notes then say why.
	Partial  bool            `json:"partial"`
	Notes    []string        `json:"notes"`
	Findings []spark.Finding `json:"findings"`
	Totals   SparkTotals     `json:"totals"`
	// Stages holds those with the most task time, and all that findings name, in order of submission.
	Stages []SparkStage `json:"stages"`
}

// SparkTotals sum up an application.
type SparkTotals struct {
	Jobs       int64 `json:"jobs"`
	FailedJobs int64 `json:"failed_jobs"`
	Stages     int64 `json:"stages"`
	Queries    int64 `json:"queries"`
	Executors  int64 `json:"executors"`
	PeakCores  int64 `json:"peak_cores"`
	// DeltaSeconds is how long Delta's work on its logs was under way.
	DeltaSeconds float64 `json:"delta_log_seconds"`
	eventlog.Totals
}

// SparkStage is one attempt of a stage.
type SparkStage struct {
	ID      int64  `json:"id"`
	Attempt int64  `json:"attempt"`
	Name    string `json:"name"`
	// Status is complete, failed or unfinished.
	Status string `json:"status"`
	// Start counts from that of the application.
	Start   eventlog.Millis `json:"start_seconds"`
	Seconds eventlog.Millis `json:"seconds"`
	eventlog.Totals
	// Durations and Bytes are of the successful tasks.
	Durations eventlog.Spread[eventlog.Millis] `json:"task_seconds_spread"`
	Bytes     eventlog.Spread[int64]           `json:"task_bytes_spread"`
}

// Spark diagnoses the runs in some event logs. A minSaving of zero stands for the default.
func (r Runner) Spark(ctx context.Context, access target.Access, locations []string, minSaving time.Duration) SparkResult {
	applications, errs := r.ReadEventLogs(ctx, access, locations)
	result := SparkResult{Applications: []SparkApplication{}, Tuning: spark.Tune(applications, minSaving), Errors: errs}
	for _, application := range applications {
		result.Applications = append(result.Applications, diagnosed(application, spark.Diagnose(application, minSaving)))
	}
	return result
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func diagnosed(app *eventlog.Application, findings []spark.Finding) SparkApplication {
	result := SparkApplication{
		ID: app.ID, Attempt: unlessEmpty(app.Attempt), Name: app.Name, Location: app.Location, SparkVersion: unlessEmpty(app.SparkVersion),
		Seconds: app.Length(), Partial: len(app.Partial) > 0, Notes: append([]string{}, app.Partial...), Findings: findings,
		Stages: []SparkStage{},
		Totals: SparkTotals{
			Jobs: int64(len(app.Jobs)), Stages: int64(len(app.Stages)), Executors: int64(len(app.Executors)),
			PeakCores: spark.PeakCores(app), DeltaSeconds: spark.DeltaSeconds(app), Totals: app.Totals,
		},
	}
	if started := time.UnixMilli(int64(app.Start)).UTC(); app.Start > 0 && started.Year() <= 9999 {
		result.Started = &started
	}
	for _, job := range app.Jobs {
		if job.Failure != 0 {
			result.Totals.FailedJobs++
		}
	}
	for _, query := range app.Queries {
		if query.Root == query {
			result.Totals.Queries++
		}
	}
	named, listed := map[int64]bool{}, map[*eventlog.Stage]bool{}
	for _, found := range findings {
		for _, id := range found.Stages {
			named[id] = true
		}
	}
	byTime := slices.SortedStableFunc(slices.Values(app.Stages), func(a, b *eventlog.Stage) int { return cmp.Compare(b.TaskTime, a.TaskTime) })
	for _, stage := range byTime[:min(len(byTime), maxSparkStages)] {
		listed[stage] = true
	}
	for _, stage := range app.Stages {
		status := "unfinished"
		if stage.Failed {
			status = "failed"
		} else if stage.Completed {
			status = "complete"
		}
		if listed[stage] || named[stage.ID] {
			start := cmp.Or(stage.Start, stage.End)
			result.Stages = append(result.Stages, SparkStage{
				stage.ID, stage.Attempt, stage.Name, status, max(start-app.Start, 0), max(stage.End-start, 0), stage.Totals, stage.Durations, stage.Bytes,
			})
		}
	}
	return result
}

// Worst gives the highest severity that was found, or zero.
func (a SparkApplication) Worst() (worst finding.Severity) {
	for _, found := range a.Findings {
		worst = max(worst, found.Severity)
	}
	return worst
}

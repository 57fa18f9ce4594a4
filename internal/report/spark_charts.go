package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/laketune/laketune/internal/diagnose/sparkdiag"
	"github.com/laketune/laketune/internal/spark"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/units"
)

const (
	// Horizontal positions are percentages, so that a chart fills any width without scaling its text.
	laneHeight, maxLanes = 18, 24
	maxStageRows         = 100
)

type stageMark struct {
	sparkdiag.Stage
	// Class is "failed", "flagged" for a stage that a finding names, or empty.
	Class, Label string
	X, Width     float64
	Y            int
	// Quantiles holds the minimum, the quartiles and the 95th percentile of the task durations, as percentages of the
	// maximum.
	Quantiles [5]float64
	Box       float64
}

type stageCharts struct {
	Timeline []stageMark
	Height   int
	Ticks    []mark
	// Rows is sorted by task time, largest first.
	Rows []stageMark
}

func stageChartsOf(app sparkdiag.Application) *stageCharts {
	if len(app.Stages) == 0 {
		return nil
	}
	charts := &stageCharts{}
	across := func(part, whole eventlog.Millis) float64 { return scaled(int64(part), int64(whole), 1000) / 10 }
	var laneEnds []eventlog.Millis
	for _, stage := range slices.SortedStableFunc(slices.Values(app.Stages), func(a, b sparkdiag.Stage) int { return cmp.Compare(a.Start, b.Start) }) {
		lane := slices.IndexFunc(laneEnds, func(end eventlog.Millis) bool { return end <= stage.Start })
		if lane < 0 && len(laneEnds) < maxLanes {
			lane = len(laneEnds)
			laneEnds = append(laneEnds, 0)
		} else if lane < 0 {
			lane = slices.Index(laneEnds, slices.Min(laneEnds))
		}
		laneEnds[lane] = stage.Start + stage.Seconds
		tasks := stage.Durations
		drawn := stageMark{
			Stage: stage, X: across(stage.Start, app.Seconds), Width: max(across(stage.Seconds, app.Seconds), 0.2), Y: lane * laneHeight,
			Label: fmt.Sprintf("Stage %d, %s: %s, %s", stage.ID, stage.Name, lasting(stage.Seconds), units.Count(stage.Tasks, "task")),
			Box:   across(tasks.P75-tasks.P25, tasks.Max),
		}
		for i, quantile := range []eventlog.Millis{tasks.Min, tasks.P25, tasks.Median, tasks.P75, tasks.P95} {
			drawn.Quantiles[i] = across(quantile, tasks.Max)
		}
		if stage.Status == "failed" {
			drawn.Class = "failed"
		} else if slices.ContainsFunc(app.Findings, func(found spark.Finding) bool { return slices.Contains(found.Stages, stage.ID) }) {
			drawn.Class = "flagged"
		}
		charts.Timeline = append(charts.Timeline, drawn)
	}
	charts.Height = len(laneEnds) * laneHeight
	for quarter := range eventlog.Millis(5) {
		charts.Ticks = append(charts.Ticks, mark{X: 25 * float64(quarter), Label: lasting(app.Seconds * quarter / 4)})
	}
	charts.Ticks[0].Label = "0"
	charts.Rows = slices.SortedStableFunc(slices.Values(charts.Timeline), func(a, b stageMark) int { return cmp.Compare(b.TaskTime, a.TaskTime) })
	charts.Rows = charts.Rows[:min(len(charts.Rows), maxStageRows)]
	return charts
}

func lasting(length eventlog.Millis) string { return spark.Seconds(length.Seconds()) }

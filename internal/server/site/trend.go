package site

import (
	"fmt"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/server/state"
	"github.com/laketune/laketune/internal/units"
)

// The plotting area, in the units of the reports' charts.
const plotWidth, plotHeight = 300.0, 100.0

// measure is a figure that a trend follows.
type measure struct {
	title  string
	of     func(state.Sample) int64
	format func(int64) string
}

var (
	files = measure{"Files", func(s state.Sample) int64 { return s.Files }, units.Number}
	size  = measure{"Size", func(s state.Sample) int64 { return s.Bytes }, units.Size}
)

type trend struct {
	Title, Line, Most, First, Last string
	Points                         []point
}

type point struct{ X, Y, Label string }

// trendOf returns a chart in which every sample has the same width. On a time axis, the interval between a check and
// its repair would be too narrow to see.
func trendOf(samples []state.Sample, figure measure, zone *time.Location) trend {
	if len(samples) == 0 {
		return trend{}
	}
	minute := func(sample state.Sample) string { return sample.Time.In(zone).Format("2006-01-02 15:04") }
	most := int64(1)
	for _, sample := range samples {
		most = max(most, figure.of(sample))
	}
	chart := trend{Title: figure.title, Most: figure.format(most), First: minute(samples[0]), Last: minute(samples[len(samples)-1])}
	var line strings.Builder
	for i, sample := range samples {
		step := plotWidth / float64(len(samples))
		y := fmt.Sprintf("%.1f", plotHeight*(1-float64(figure.of(sample))/float64(most)))
		if i == 0 {
			line.WriteString("M0 " + y)
		}
		fmt.Fprintf(&line, "V%sH%.1f", y, step*float64(i+1))
		label := fmt.Sprintf("Version %d, %s: %s", sample.Version, minute(sample), figure.format(figure.of(sample)))
		chart.Points = append(chart.Points, point{fmt.Sprintf("%.1f", step*(float64(i)+0.5)), y, label})
	}
	chart.Line = line.String()
	return chart
}

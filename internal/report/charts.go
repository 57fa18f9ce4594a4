package report

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/units"
)

// The plotting area of every chart, in the units of its SVG.
const plotWidth, plotHeight = 300.0, 100.0

func scaled(part, whole int64, length float64) float64 {
	return math.Round(float64(part)/float64(max(whole, 1))*length*10) / 10
}

func mostFiles(buckets []facts.SizeBucket) int64 {
	most := int64(1)
	for _, bucket := range buckets {
		most = max(most, bucket.Files)
	}
	return most
}

// isSmall reports whether a bucket lies entirely below the small-file threshold.
func isSmall(bucket facts.SizeBucket, profile *facts.Profile) bool {
	return bucket.Below <= layout.SmallBelow(profile.TargetSize)
}

type mark struct {
	X, Y, Width, Height float64
	Label               string
	Small               bool
}

type histogramChart struct {
	Bars, Ticks []mark
	Target      mark
	Most        int64
}

// histogramOf returns a chart of file sizes on a log2 axis that includes the target size, or nil if there are no files.
func histogramOf(profile *facts.Profile) *histogramChart {
	buckets := profile.FileSizes
	if len(buckets) == 0 {
		return nil
	}
	power := func(size int64) int { return max(bits.Len64(uint64(size))-1, 0) }
	first := min(power(buckets[0].From), power(profile.TargetSize)-2)
	last := max(power(buckets[len(buckets)-1].From), power(profile.TargetSize)) + 1
	step := plotWidth / float64(last-first+1)
	at := func(power float64) float64 { return math.Round((power-float64(first))*step*10) / 10 }
	chart := &histogramChart{
		Most:   mostFiles(buckets),
		Target: mark{X: at(math.Log2(float64(profile.TargetSize))), Label: "target " + size(profile.TargetSize)},
	}
	for _, bucket := range buckets {
		if bucket.Files > 0 {
			height := max(scaled(bucket.Files, chart.Most, plotHeight), 2)
			chart.Bars = append(chart.Bars, mark{
				X: at(float64(power(bucket.From))), Y: plotHeight - height, Width: math.Floor(step - 1), Height: height,
				Label: fmt.Sprintf("%s to %s: %s", size(bucket.From), size(bucket.Below), filesOf(bucket.Files, bucket.Bytes)),
				Small: isSmall(bucket, profile),
			})
		}
	}
	for tick := first; tick <= last; tick += (last-first)/5 + 1 {
		chart.Ticks = append(chart.Ticks, mark{X: at(float64(tick)), Label: strings.Replace(size(1<<tick), ".0", "", 1)})
	}
	return chart
}

type historyChart struct {
	Line        string
	Points      []mark
	Most        int64
	First, Last string
}

// historyOf returns a step chart of the file count over time, or nil if there are fewer than two points.
func historyOf(profile *facts.Profile) *historyChart {
	counts := profile.FileCounts
	if len(counts) < 2 {
		return nil
	}
	const minute = "2006-01-02 15:04"
	// Writers' clocks can disagree, so clamp each commit's time to that of the next.
	times := make([]time.Time, len(counts))
	for i, count := range slices.Backward(counts) {
		times[i] = count.Time
		if i+1 < len(times) && times[i].After(times[i+1]) {
			times[i] = times[i+1]
		}
	}
	start := times[0]
	end := times[len(times)-1]
	chart := &historyChart{First: start.UTC().Format(minute), Last: end.UTC().Format(minute)}
	for _, count := range counts {
		chart.Most = max(chart.Most, count.Files)
	}
	for i, count := range counts {
		x := scaled(times[i].Sub(start).Milliseconds(), end.Sub(start).Milliseconds(), plotWidth)
		y := plotHeight - scaled(count.Files, chart.Most, plotHeight)
		if i == 0 {
			chart.Line = fmt.Sprintf("M0 %.1f", y)
		}
		chart.Line += fmt.Sprintf("H%.1fV%.1f", x, y)
		label := fmt.Sprintf("Version %d, %s: %s", count.Version, clock(count.Time.UTC()), units.Count(count.Files, "file"))
		chart.Points = append(chart.Points, mark{X: x, Y: y, Label: label})
	}
	return chart
}

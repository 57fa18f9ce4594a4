package spark

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/units"
)

const (
	minBatches   = 7
	streamGrowth = 1.5
	busyShare    = 0.9
)

var streamLag = &Check{
	Name:    "stream-lag",
	Summary: "A stream that is falling behind",
	Explanation: fmt.Sprintf(`A stream that takes rows more slowly than they arrive starts each batch as the last one ends,
with more to do.

The check needs %d batches with rows, leaves out the first, and compares the last third of the rest with the first
third. The stream must be at work for %s of the last third, and the median of its batch time, or of the backlog that
Kafka or Delta reports, must have grown %.1f times. The saving is the time by which those batches grew, or all of
their time for a backlog. The thresholds are laketune's own.`, minBatches, units.Percent(busyShare), streamGrowth),
	Run: func(r *run) (found []instance) {
		for _, stream := range r.Streams {
			if len(stream.Batches) < minBatches {
				continue
			}
			first, last := thirds(stream)
			var rows int64
			var busy float64
			for _, batch := range last {
				rows += batch.Rows
				busy += batch.Length().Seconds()
			}
			seconds := func(b eventlog.Batch) float64 { return b.Length().Seconds() }
			backlog := func(b eventlog.Batch) float64 { return b.Backlog }
			was, is := median(first, seconds), median(last, seconds)
			one := instance{
				kind: stream.ID, anyStage: stateGrows(stream),
				remedy: "Add cores or make the batch cheaper. Bound batches with maxFilesPerTrigger or maxOffsetsPerTrigger so that they stop growing",
				evidence: finding.Evidence{
					"stream": stream.ID, "first_batch_seconds": was, "last_batch_seconds": is, "rows_per_second": ratio(float64(rows), busy),
				},
			}
			switch before, after := median(first, backlog), median(last, backlog); {
			case ratio(busy, (last[len(last)-1].End-last[0].Start).Seconds()) < busyShare:
				continue
			case after > 0 && after >= streamGrowth*before:
				one.saving = busy
				one.remedy = "Raise the limit on a batch, such as maxOffsetsPerTrigger or maxFilesPerTrigger, and add cores"
				one.message = fmt.Sprintf("%s never rests, and its backlog grew from %s to %s", streamName(stream), units.Number(int64(before)), units.Number(int64(after)))
			case is >= streamGrowth*was:
				one.saving = (is - was) * float64(len(last))
				one.message = fmt.Sprintf("%s never rests, and its batches grew from %s to %s", streamName(stream), Seconds(was), Seconds(is))
			default:
				continue
			}
			found = append(found, one)
		}
		return found
	},
}

func streamName(stream *eventlog.Stream) string {
	return "the stream " + cmp.Or(stream.Name, stream.ID)
}

// thirds returns the first and the last third of a stream's batches, without the very first, which warms up.
func thirds(stream *eventlog.Stream) (first, last []eventlog.Batch) {
	batches := stream.Batches[1:]
	return batches[:len(batches)/3], batches[len(batches)-len(batches)/3:]
}

func median(batches []eventlog.Batch, figure func(eventlog.Batch) float64) float64 {
	values := make([]float64, len(batches))
	for i, batch := range batches {
		values[i] = figure(batch)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

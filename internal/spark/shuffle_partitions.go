package spark

import (
	"fmt"
	"math"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/units"
)

const (
	// partitionBytes is the size that adaptive execution aims at.
	partitionBytes   = 64 * policy.MiB
	tinyShuffleBytes = policy.MiB
)

var shufflePartitions = &Check{
	Name:    "shuffle-partitions",
	Summary: "A shuffle into too many or too few partitions",
	Explanation: fmt.Sprintf(`Each partition of a shuffle is a task. Too many cost more to start than to run. Too few leave
cores idle, or do not fit in memory.

They are too many from %d for each core, if the median task takes at most %d ms and reads under %s. The saving is up
to %d ms for each needless task. They are too few if they fill at most %s of the cores and the median takes %d ms, or
if half of them spill or several run out of heap. A skewed stage does not count, and neither does a single partition that the query requires.
The advice aims at %s for each partition, as adaptive execution does. The thresholds are laketune's own.`,
		tinyWaves, tinyMillis, units.Size(tinyShuffleBytes), maxOverheadMillis, units.Percent(fewShare), fewMillis, units.Size(partitionBytes)),
	Run: func(r *run) (found []instance) {
		for _, stage := range r.stages {
			if stage.ShuffleReadBytes == 0 || stage.Shuffle == eventlog.Single || isDeltaLogStage(stage) {
				continue
			}
			one := instance{stage: stage, kind: tooMany, saving: r.tinySeconds(stage)}
			factor, saving, why := r.split(stage)
			switch tasks := units.Count(stage.Planned, "task"); {
			case one.saving > 0 && stage.Bytes.Median < tinyShuffleBytes:
				one.message = fmt.Sprintf("stage %d read a shuffle of %s in %s, with a median of %s", stage.ID,
					units.Size(stage.ShuffleReadBytes), tasks, formatMillis(stage.Durations.Median))
			case saving > 0:
				one.kind = tooFew
				one.saving = saving
				one.message = fmt.Sprintf("stage %d read a shuffle of %s in only %s, which %s", stage.ID, units.Size(stage.ShuffleReadBytes), tasks, why)
			default:
				continue
			}
			wanted := r.partitionsFor(stage, factor)
			one.evidence = finding.Evidence{
				"kind": one.kind, "partitions": stage.Planned, "advised_partitions": wanted, "shuffle_read_bytes": stage.ShuffleReadBytes,
				"median_seconds": stage.Durations.Median, "cores": math.Round(r.cores(stage)),
			}
			switch {
			case stage.Shuffle != eventlog.BySetting:
				one.kind += " in code"
				one.remedy = fmt.Sprintf("Ask for about %d partitions where the code repartitions", wanted)
			case one.kind == tooFew && stage.Planned < shuffleSetting.valueFor(r, stage.Job.Query):
				one.kind = "merged"
				one.remedy = "Remove any coalesce(), or lower spark.sql.adaptive.advisoryPartitionSizeInBytes " +
					"and spark.sql.adaptive.coalescePartitions.minPartitionSize"
			case stage.Job.Streaming:
				one.kind = "stream"
				one.remedy = shuffleSetting.statement(wanted) + "  # a stream with state needs a new checkpoint for it"
			default:
				one.advised = wanted
				one.remedy = shuffleSetting.statement(wanted)
			}
			found = append(found, one)
		}
		return found
	},
}

// partitionsFor returns the number of partitions that a stage needs, rounded up to a multiple of its cores.
func (r *run) partitionsFor(stage *eventlog.Stage, factor float64) int64 {
	cores := math.Round(r.cores(stage))
	needed := max(ratio(stage.ShuffleReadBytes, partitionBytes), factor*float64(stage.Planned), 1)
	return int64(math.Ceil(needed/cores-1e-9) * cores)
}

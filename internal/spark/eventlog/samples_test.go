package eventlog_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/spark/sparktest"
	"github.com/laketune/laketune/internal/testenv"
)

func sample(t *testing.T, name string) *eventlog.Application {
	return sparktest.Read(t, testenv.Shared(t, "eventlogs", name))[0]
}

func content(t *testing.T, name string) string {
	data, err := os.ReadFile(testenv.Shared(t, "eventlogs", name))
	deltatest.Must(t, err)
	return string(data)
}

func expectation(t *testing.T, name string) []byte {
	return []byte(content(t, "apache-spark/HistoryServerExpectations/"+name+"_expectation.json"))
}

func stageOf(t *testing.T, app *eventlog.Application, id, attempt int64) *eventlog.Stage {
	at := slices.IndexFunc(app.Stages, func(s *eventlog.Stage) bool { return s.ID == id && s.Attempt == attempt })
	if at < 0 {
		t.Fatalf("%s has no stage %d.%d", app.ID, id, attempt)
	}
	return app.Stages[at]
}

func TestStagesEqualTheHistoryServers(t *testing.T) {
	type published struct {
		StageID, AttemptID, NumTasks, NumCompleteTasks, NumFailedTasks, NumKilledTasks, ExecutorRunTime, ExecutorCPUTime, JVMGCTime,
		InputBytes, InputRecords, OutputBytes, OutputRecords, ShuffleReadBytes, ShuffleReadRecords, ShuffleFetchWaitTime,
		ShuffleWriteBytes, ShuffleWriteRecords, ShuffleWriteTime, MemoryBytesSpilled, DiskBytesSpilled int64
	}
	for name, log := range map[string]string{
		"stage_list_json": "local-1422981780767", "stage_list_with_accumulable_json": "local-1426533911241",
		"excludeOnFailure_for_stage": "app-20180109111548-0000", "excludeOnFailure_node_for_stage": "application_1516285256255_0012",
		"stage_list_with_peak_metrics": "app-20200706201101-0003", "stage_with_speculation_summary": "application_1628109047826_1317105",
		"one_stage_json_with_partitionId": "local-1642039451826",
	} {
		app, stages := sample(t, "apache-spark/spark-events/"+log), make([]published, 1)
		if text := expectation(t, name); json.Unmarshal(text, &stages[0]) != nil {
			deltatest.Must(t, json.Unmarshal(text, &stages))
		}
		for _, want := range stages {
			s := stageOf(t, app, want.StageID, want.AttemptID)
			deltatest.Equal(t, name, published{
				s.ID, s.Attempt, s.Planned, s.Succeeded(), s.FailedTasks, s.KilledTasks, int64(s.RunTime), int64(s.CPUTime), int64(s.GCTime),
				s.InputBytes, s.InputRecords, s.OutputBytes, s.OutputRecords, s.ShuffleReadBytes, s.ShuffleReadRecords, int64(s.FetchWait),
				s.ShuffleWriteBytes, s.ShuffleWriteRecords, int64(s.ShuffleWriteTime), s.MemorySpilled, s.DiskSpilled,
			}, want)
		}
	}
}

func TestQuantilesEqualTheHistoryServers(t *testing.T) {
	app := sample(t, "apache-spark/spark-events/local-1430917381534")
	for id, name := range []string{"stage_task_summary_w_shuffle_write", "stage_task_summary_w_shuffle_read"} {
		var want struct{ Duration []float64 }
		deltatest.Must(t, json.Unmarshal(expectation(t, name), &want))
		got := stageOf(t, app, int64(id), 0).Durations
		deltatest.Equal(t, name, fmt.Sprint([]eventlog.Millis{got.P25, got.Median, got.P75, got.P95}), fmt.Sprint(want.Duration[1:]))
	}
}

func TestStagesEqualTheRapidsProfilers(t *testing.T) {
	for name, log := range map[string]string{
		"rapids_join_eventlog_stagemetricsagg":     "profiling/rapids_join_eventlog.zstd",
		"nds_q88_photon_db_13_3_stage_metrics_agg": "qualification/nds_q88_photon_db_13_3.zstd",
	} {
		app := sample(t, "spark-rapids-tools/spark-events-"+log)
		file, err := os.Open(testenv.Shared(t, "eventlogs/spark-rapids-tools/ProfilingExpectations", name+"_expectation.csv"))
		deltatest.Must(t, err)
		defer file.Close()
		rows, err := csv.NewReader(file).ReadAll()
		deltatest.Must(t, err)
		for _, row := range rows[1:] {
			var id int64
			_, err := fmt.Sscan(row[0], &id)
			deltatest.Must(t, err)
			s := stageOf(t, app, id, 0)
			for column, got := range map[string]any{
				"numTasks": s.Tasks, "duration": s.Length(), "durationSum": s.TaskTime, "durationMax": s.Durations.Max, "executorRunTimeSum": s.RunTime,
				"inputBytesReadSum": s.InputBytes, "jvmGCTimeSum": s.GCTime, "srTotalBytesReadSum": s.ShuffleReadBytes, "swBytesWrittenSum": s.ShuffleWriteBytes,
			} {
				deltatest.Equal(t, fmt.Sprint(name, id, column), fmt.Sprint(got), row[slices.Index(rows[0], column)])
			}
		}
	}
}

func TestPublishedSpillsAndFailures(t *testing.T) {
	deltatest.Equal(t, "spill", sample(t, "kubeflow-shs-mcp/spark-events/local-1776286786993.zstd").Totals.DiskSpilled, 74_531_722)
	deltatest.Equal(t, "spill", sample(t, "spark-rapids-tools/spark-events-qualification/aqeshuffle_eventlog.zstd").Totals.DiskSpilled, 118_948_980)
	failed := map[eventlog.Cause]int64{}
	for _, stage := range sample(t, "spark-rapids-tools/spark-events-profiling/tasks_executors_fail_compressed_eventlog.zstd").Stages {
		for _, failure := range stage.Failures {
			failed[failure.Cause] += failure.Tasks
		}
	}
	deltatest.Equal(t, "fetch failures and resubmissions", failed[eventlog.LostOutput], 52)
}

func TestEveryCodecGivesTheSameAndNoticesACut(t *testing.T) {
	want := sample(t, "apache-spark/spark-events/local-1642039451826")
	for _, codec := range []string{"zstd", "lz4", "snappy", "lzf"} {
		packed := content(t, "codecs/local-1642039451826."+codec)
		got := sparktest.Parse(t, packed)
		deltatest.Equal(t, codec, fmt.Sprint(got.Totals, got.Partial, len(got.Queries)), fmt.Sprint(want.Totals, want.Partial, len(want.Queries)))
		for _, broken := range []string{packed[:len(packed)*4/5], packed[:len(packed)*4/5] + string(make([]byte, 5000)) + packed[len(packed)*4/5:]} {
			if got = sparktest.Parse(t, broken); got.Totals.Tasks == 0 || len(got.Partial) == 0 {
				t.Errorf("%s: %d tasks, and %q", codec, got.Totals.Tasks, got.Partial)
			}
		}
	}
}

func scansOf(app *eventlog.Application, id int64) (scans []string) {
	for _, query := range app.Queries {
		for _, scan := range query.Scans {
			if query.ID == id {
				scans = append(scans, fmt.Sprint(scan.Files, scan.Uses))
			}
		}
	}
	return scans
}

func TestScansAndWrites(t *testing.T) {
	app := sample(t, "generated/local-1798219319035")
	write := app.Queries[1].Writes[0]
	deltatest.Equal(t, "write", []int64{write.Files, write.Bytes, write.Partitions}, []int64{120, 934_254, 4})
	for id, want := range map[int64][]string{
		4: {"30 [{customer_id 0} {order_date 1} {addr.city 0} {status 1} {`unit price` 1} {`region` 3}]"},
		5: {"120 [{`order_date` 4} {`status` 4}]"},
		6: {"120 [{status 2} {customer_id 2} {id 0}]"},
		7: {"30 [{`region` 3} {`region` 5}]", "1 [{name 0} {`region` 5}]"},
	} {
		deltatest.Equal(t, fmt.Sprint("query ", id), scansOf(app, id), want)
	}
}

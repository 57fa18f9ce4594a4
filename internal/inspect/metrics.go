// Package inspect reads what a table is and has been, without diagnosing or changing it.
package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/health"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// MetricsResult is the row of Fabric's sp_get_table_health_metrics. In JSON it is one object, in the columns' order.
type MetricsResult []Metric

// Metric is one column. Its value is nil if unknown.
type Metric struct {
	Name  string
	Value any
}

// MarshalJSON keeps the order of the columns.
func (m MetricsResult) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for i, metric := range m {
		value, err := json.Marshal(metric.Value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, "%q:%s", metric.Name, value)
	}
	return append(object, '}'), nil
}

// scale is nine bins, named as the procedure names them.
type scale struct {
	names [9]string
	// starts holds the lowest value of each bin except the first.
	starts [8]int64
}

var (
	rowScale = scale{
		[...]string{"[0]", "[1,10)", "[10,100)", "[100,1k)", "[1k,10k)", "[10k,100k)", "[100k,1M)", "[1M,10M)", "[10M+)"},
		[...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7},
	}
	sizeScale = scale{
		[...]string{
			"[0]", "[1,1KiB)", "[1KiB,16KiB)", "[16KiB,256KiB)", "[256KiB,4MiB)", "[4MiB,64MiB)", "[64MiB,1GiB)", "[1GiB,16GiB)", "[16GiB+)",
		},
		[...]int64{1, policy.KiB, 16 * policy.KiB, 256 * policy.KiB, 4 * policy.MiB, 64 * policy.MiB, policy.GiB, 16 * policy.GiB},
	}
)

type histogram struct {
	prefix string
	scale
	files [9]int64
}

// count adds a value to its bin. It ignores a negative value, which means unknown.
func (h *histogram) count(value int64) {
	if value < 0 {
		return
	}
	bin, isStart := slices.BinarySearch(h.starts[:], value)
	if isStart {
		bin++
	}
	h.files[bin]++
}

// Metrics returns a table's health metrics. It reads only the log.
func Metrics(ctx context.Context, table target.Table) (MetricsResult, error) {
	rows := &histogram{prefix: "FileRowCount", scale: rowScale}
	deleted := &histogram{prefix: "FileDeletedRowCount", scale: rowScale}
	sizes := &histogram{prefix: "FileSize", scale: sizeScale}
	known, err := facts.GatherFiles(ctx, table, func(file *delta.Add) {
		rows.count(file.NumRecords)
		deleted.count(file.DeletedCount())
		sizes.count(file.Size)
	})
	if err != nil {
		return nil, err
	}
	var checkpoint, physicalRows any
	if found := known.Snapshot.Segment.Checkpoint; found != nil {
		checkpoint = found.Version
	}
	if known.Rows != nil {
		physicalRows = *known.Rows + known.DeletedRows
	}
	anomaly := health.AnomalyOf(known)
	result := MetricsResult{
		{"PotentialAnomalyType", int64(anomaly)}, {"PotentialAnomalyDescription", anomaly.Description()},
		{"SnapshotVersion", known.Version}, {"CheckpointVersion", checkpoint},
		{"PhysicalRowCount", physicalRows}, {"DeletedRowCount", known.DeletedRows},
		{"FileCount", known.Files}, {"DeletedBitmapCount", known.Files - deleted.files[0]}, {"FileSizeInBytes", known.Bytes},
	}
	for _, histogram := range []*histogram{rows, deleted, sizes} {
		for bin, files := range histogram.files {
			result = append(result, Metric{histogram.prefix + histogram.names[bin], files})
		}
	}
	return result, nil
}

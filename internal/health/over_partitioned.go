package health

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/sql"
	"github.com/laketune/laketune/internal/units"
)

const (
	manyPartitions     = 100
	severalPartitions  = 20
	criticalPartitions = 10_000
	idealPartitionSize = policy.GiB
)

var overPartitioned = &Check{
	Name:    "over-partitioned",
	Summary: "Too many partitions for the data in them",
	Explanation: fmt.Sprintf(`Files never merge across partitions, so small partitions mean small files that OPTIMIZE
cannot merge. Microsoft advises at least %s in each, no more than 100 to 200 of them, and liquid clustering instead.

More than %d partitions whose median size is below half of the target file size are a warning, and more than %s are
critical. More than %d of that size, or more than %d with a median under %[1]s, are informational.`,
		units.Size(idealPartitionSize), manyPartitions, units.Number(criticalPartitions), severalPartitions, manyPartitions),
	Run: func(table *facts.Table) []finding.Finding {
		partitions := &table.Partitions
		tiny := partitions.MedianBytes < layout.SmallBelow(table.TargetSize)
		many := partitions.Count > manyPartitions
		applies := tiny && partitions.Count > severalPartitions || many && partitions.MedianBytes < idealPartitionSize
		if !applies || table.Owner.Compacts() {
			return nil
		}
		severity := warningIf(tiny && many)
		if tiny && partitions.Count > criticalPartitions {
			severity = finding.Critical
		}
		return only(finding.Finding{
			Severity: severity,
			Message: fmt.Sprintf("%s by %s hold a median of %s, where %s is advised", units.Count(partitions.Count, "partition"),
				strings.Join(partitions.Columns, ", "), units.Size(partitions.MedianBytes), units.Size(idealPartitionSize)),
			Evidence: finding.Evidence{"partitions": partitions.Count, "median_bytes": partitions.MedianBytes, "columns": partitions.Columns},
			Remedy:   clusterInstead(table),
		})
	},
}

// maxClusteringColumns is Delta's limit.
const maxClusteringColumns = 4

func clusterInstead(table *facts.Table) string {
	var columns []string
	for _, column := range table.Partitions.Columns[:min(len(table.Partitions.Columns), maxClusteringColumns)] {
		columns = append(columns, sql.QuoteName(column))
	}
	return sqlRemedy("In Spark, copy it to a clustered table: CREATE TABLE new_table USING delta CLUSTER BY (%s) AS SELECT * FROM %s",
		strings.Join(columns, ", "), sqlName(table))
}

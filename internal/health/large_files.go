package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
)

var largeFiles = &Check{
	Name:    string(finding.TooLarge),
	Summary: "Files so large that they limit parallelism",
	Explanation: fmt.Sprintf(`A very large file is slow to skip over, and a MERGE that changes one row of it may rewrite
all of it. Spark's OPTIMIZE never splits a file; fix does.

A file is large above %s, which is Microsoft's figure, or above twice the target if that is more. In a warehouse or a
mirrored table it is large above %s.`, finding.Size(facts.LargeFileSize), finding.Size(facts.LargeManagedFileSize)),
	Run: func(table *facts.Table) []finding.Finding {
		sizes := &table.Sizes
		if sizes.Large.Files == 0 {
			return nil
		}
		return only(mended(table, finding.Finding{
			Severity: finding.Warning,
			Message: fmt.Sprintf("%s above %s, the largest of %s", finding.Count(sizes.Large.Files, "file"),
				finding.Size(sizes.LargeAbove), finding.Size(sizes.LargestSize)),
			Evidence: finding.Evidence{
				"large_files": sizes.Large.Files, "large_bytes": sizes.Large.Bytes,
				"largest_size": sizes.LargestSize, "limit": sizes.LargeAbove,
			},
			Remedy: overwriteRemedy(table, turnOnOptimizedWrite),
		}, sizes.Large))
	},
}

const turnOnOptimizedWrite = "set spark.databricks.delta.optimizeWrite.enabled to true"

package health

import (
	"fmt"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/sql"
)

// Small files are critical when merging them would rid the table of this many, and of at least half of its files.
// It is all that Direct Lake allows on the smaller capacities.
const criticalExcessFiles = 1000

var smallFiles = &Check{
	Name:    "small-files",
	Summary: "Many files far below the target size",
	Explanation: fmt.Sprintf(`A reader pays for every file before it reads a row: an entry in the log, a request and a
footer. Small files also compress badly.

A file is small below half of its target, as in Fabric. Files merge only within a partition, so a partition counts
from %d small files, and the table once those partitions hold %d. The finding is critical when merging would remove
%d files and half of all the table's files. On a bronze table that serves neither SQL nor Direct Lake it is only for
information. These counts are laketune's own.`, layout.MinPartitionFiles, layout.MinTableFiles, criticalExcessFiles),
	Run: func(table *facts.Table) []finding.Finding {
		var findings []finding.Finding
		for _, small := range table.Fragmentation {
			findings = append(findings, smallFilesFinding(table, small))
		}
		return findings
	},
}

func smallFilesFinding(table *facts.Table, small layout.Fragmentation) finding.Finding {
	repair := rewriteRepair(table, small)
	found := finding.Finding{
		Severity: finding.Warning,
		Message:  smallFilesMessage(table, small),
		Evidence: finding.Evidence{
			"small_files":    small.Files,
			"small_bytes":    small.Bytes,
			"partitions":     len(small.Partitions),
			"expected_files": small.Outputs,
			"target_size":    table.TargetSize,
			"target_source":  table.Targets.Source,
		},
		Remedy: rewriteRemedy(table, small.Class, repair),
		Repair: repair,
	}
	switch excess := small.Files - small.Outputs; {
	case table.Targets.ToleratesSmallFiles:
		found.Severity, found.Repair = finding.Info, nil
	case excess >= criticalExcessFiles && 2*excess >= table.Files:
		found.Severity = finding.Critical
	}
	return found
}

func smallFilesMessage(table *facts.Table, small layout.Fragmentation) string {
	noun, where := "small file", ""
	if small.Class != layout.Plain {
		noun = "small " + small.Class.String() + " file"
	}
	if len(table.Snapshot.Metadata.PartitionColumns) > 0 {
		where = " in " + finding.Count(len(small.Partitions), "partition")
	}
	return fmt.Sprintf("%s%s average %s against a target of %s", finding.Count(small.Files, noun), where,
		finding.Size(small.Bytes/small.Files), finding.Size(table.TargetSize))
}

func rewriteRepair(table *facts.Table, small layout.Fragmentation) *finding.Repair {
	repair := &finding.Repair{
		Action: finding.Optimize, Engine: finding.Local, WhyNotLocal: small.Class.WhyLeftAlone(),
		Files: small.Files, Bytes: small.Bytes, Outputs: small.Outputs, Partitions: small.Partitions,
	}
	if table.CannotRewrite != nil {
		repair.WhyNotLocal, repair.Refused = table.CannotRewrite.Error(), true
	}
	switch {
	case small.Class == layout.VOrdered:
		repair.Engine = finding.Fabric
	case repair.WhyNotLocal != "":
		repair.Engine = finding.Spark
	}
	return repair
}

func rewriteRemedy(table *facts.Table, class layout.Class, repair *finding.Repair) string {
	location := table.Snapshot.Table.Location()
	statement := "OPTIMIZE delta." + sql.QuoteName(location)
	switch {
	case class == layout.VOrdered:
		return fmt.Sprintf("In Fabric (%s): %s VORDER", repair.WhyNotLocal, statement)
	case repair.Engine == finding.Spark:
		return fmt.Sprintf("In Spark (%s): %s", repair.WhyNotLocal, statement)
	case table.Choices.TargetSize > 0 || table.Choices.Consumer != "" || table.Choices.Layer != "":
		return finding.Command("optimize", location, "--target-size", fmt.Sprint(table.TargetSize))
	default:
		return finding.Command("optimize", location)
	}
}

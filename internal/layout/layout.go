// Package layout decides which files are worth rewriting, and in which bins. It does no I/O.
// Checks and plans both ask it, so they cannot disagree.
package layout

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/laketune/laketune/internal/delta"
)

// Tally counts files and their bytes.
type Tally struct {
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Count adds one file.
func (t *Tally) Count(size int64) { t.Add(Tally{1, size}) }

// Add adds another tally.
func (t *Tally) Add(other Tally) {
	t.Files += other.Files
	t.Bytes += other.Bytes
}

// SmallBelow gives the size under which a file is small. It lies well under the target, so that a rewrite's own
// output is not small in its turn.
func SmallBelow(target int64) int64 { return target / 2 }

// The tags in which laketune and Fabric record the target, in bytes, that a file was written for.
const (
	TargetTag       = "LAKETUNE_TARGET_SIZE"
	fabricTargetTag = "OPTIMIZE_TARGET_SIZE"
)

// RecordsTarget reports whether a compaction wrote the file and recorded its target.
func RecordsTarget(file *delta.Add) bool {
	return file.Tags[TargetTag] != "" || file.Tags[fabricTargetTag] != ""
}

// isSmall judges a file by the target of its own time, where that is recorded, so that a growing target does not
// have the whole table rewritten. A recorded target below the earliest was somebody's choice, not growth.
func isSmall(file *delta.Add, target, earliest int64) bool {
	if recorded := cmp.Or(file.Tags[TargetTag], file.Tags[fabricTargetTag]); recorded != "" {
		if own, err := strconv.ParseInt(recorded, 10, 64); err == nil {
			target = min(target, max(own, earliest))
		}
	}
	return file.Size < SmallBelow(target)
}

const (
	// VOrderProperty is the table property by which Fabric's Spark V-Orders all that it writes.
	VOrderProperty = "delta.parquet.vorder.enabled"
	// VOrderTolerance is the share of a table's bytes that may lack V-Order without a finding.
	VOrderTolerance = 0.2
)

// Class says whether a rewrite here would cost a file something.
type Class uint8

// The classes. Sorted and liquid-clustered files are plain, because a rewrite keeps their order.
const (
	Plain Class = iota
	VOrdered
	Clustered
)

// ClassOf tells a file's class from its entry in the log.
func ClassOf(file *delta.Add) Class {
	switch {
	case len(file.Tags) > 0 && strings.EqualFold(file.Tags["VORDER"], "true"):
		return VOrdered
	case file.ClusteringProvider != "" && file.ClusteringProvider != liquidProvider, isClusteredByDatabricks(file):
		return Clustered
	default:
		return Plain
	}
}

func (c Class) String() string {
	return [...]string{Plain: "plain", VOrdered: "V-Ordered", Clustered: "clustered"}[c]
}

// WhyLeftAlone says why files of this class are not rewritten. It is empty for plain files.
func (c Class) WhyLeftAlone() string {
	return [...]string{
		VOrdered:  "only Fabric can write V-Order, and a rewrite here would lose it",
		Clustered: "their clustering is of a kind that laketune does not know, and a rewrite would undo it",
	}[c]
}

// Merge is a set of files and what would become of them.
type Merge struct {
	Tally
	// Outputs estimates the files that would replace them. Tiny files shrink when merged, so it errs high.
	Outputs int64
}

// Outputs estimates the files that some bytes of one partition fill. The last may run a quarter over the target.
func Outputs(bytes, target int64) int64 { return max(1, (bytes-target/4+target-1)/target) }

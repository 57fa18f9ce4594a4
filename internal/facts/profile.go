package facts

import (
	"time"

	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// Profile is the part of the facts that outlives a check, for plans and reports.
type Profile struct {
	// Choices holds this table's consumer, layer and capacity.
	Choices policy.Choices `json:"-"`
	Owner   target.Owner   `json:"-"`
	// Now is when the table was read.
	Now time.Time `json:"-"`
	// TargetSize is the target file size at the table's present size.
	TargetSize int64             `json:"target_size"`
	Properties map[string]string `json:"properties"`
	// FileSizes runs from the bucket of the smallest file to that of the largest.
	FileSizes  []SizeBucket `json:"file_sizes"`
	Partitions Partitions   `json:"partitions"`
	// FileCounts follows the recent commits, oldest first, in at most MaxFileCounts points.
	FileCounts []FileCount `json:"file_counts"`
	Writes     Writes      `json:"writes"`
	// Notes say what was only sampled, or could not be read.
	Notes []string `json:"notes"`
}

// SizeBucket counts the files from one size up to, but without, its double.
type SizeBucket struct {
	From  int64 `json:"from"`
	Below int64 `json:"below"`
	layout.Tally
}

// The bounds on a profile's lists.
const (
	MaxLargestPartitions = 20
	MaxFileCounts        = 50
)

// Partitions sums up the partitions. An unpartitioned table has none.
type Partitions struct {
	Columns     []string `json:"columns"`
	Count       int64    `json:"count"`
	MedianBytes int64    `json:"median_bytes"`
	// Largest holds at most MaxLargestPartitions, the largest first.
	Largest []Partition `json:"largest"`
}

// Partition is the files that share their partition values.
type Partition struct {
	// Name is such as "year=2026/month=3".
	Name string `json:"name"`
	layout.Tally
}

// FileCount is the number of live files after a commit.
type FileCount struct {
	Version int64     `json:"version"`
	Time    time.Time `json:"time"`
	Files   int64     `json:"files"`
}

// Writes is what the recent commits say about those who write the table. Maintenance does not count.
type Writes struct {
	// All covers every commit that changed rows, and Changes those that also replaced files: MERGE, UPDATE, DELETE
	// and overwrites.
	All     Cadence `json:"all"`
	Changes Cadence `json:"changes"`
	// Touched counts, by partition key, the changes that replaced files there. An unpartitioned table's key is empty,
	// and so is that of files whose partition the log does not give.
	Touched map[string]int `json:"-"`
}

// Cadence is how often something happens.
type Cadence struct {
	Commits int        `json:"commits"`
	Last    *time.Time `json:"last"`
	// IntervalSeconds is the median time between two commits. It is nil with fewer than two.
	IntervalSeconds *float64 `json:"interval_seconds"`
	// Active says that the commits recur and have not stopped, so that another is to be expected.
	Active bool `json:"active"`
}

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
	FileCounts  []FileCount `json:"file_counts"`
	Writes      Writes      `json:"writes"`
	Maintenance Maintenance `json:"maintenance"`
	// Order is the one that the table has, and MeasuredOrder the one that Skipping is about. Each may be nil.
	Order         *layout.Order `json:"-"`
	MeasuredOrder *layout.Order `json:"-"`
	// WantedOrder is the policy's Z-order, as far as the table can have it, or nil.
	WantedOrder *layout.Order `json:"-"`
	// MixedOrders says that some partitions have another order than Order.
	MixedOrders bool             `json:"-"`
	Skipping    *layout.Skipping `json:"skipping"`
	// Notes say what was only sampled, or could not be read.
	Notes []string `json:"notes"`
	// Unfollowed repeats the notes on columns that the user named in vain.
	Unfollowed []string `json:"-"`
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
}

// Cadence is how often something happens.
type Cadence struct {
	Commits int        `json:"commits"`
	Last    *time.Time `json:"last"`
	// IntervalSeconds is the median time between two commits. It is nil with fewer than two.
	IntervalSeconds *float64 `json:"interval_seconds"`
	// Recurring says that the commits have a rhythm and have not stopped. Active says that they also come at least
	// hourly, so that one may be under way.
	Recurring bool `json:"recurring"`
	Active    bool `json:"active"`
}

// SlowestBusyCadence tells streams and loops from scheduled jobs, between whose runs there is time to work.
const SlowestBusyCadence = 30 * time.Minute

// Busy reports whether another such commit may come at any moment.
func (c Cadence) Busy() bool {
	return c.Active && c.IntervalSeconds != nil && *c.IntervalSeconds <= SlowestBusyCadence.Seconds()
}

// Maintenance holds the time of the last run of each kind among the recent commits, or nil.
type Maintenance struct {
	LastOptimize       *time.Time `json:"last_optimize"`
	LastAutoCompaction *time.Time `json:"last_auto_compaction"`
	LastVacuum         *time.Time `json:"last_vacuum"`
}

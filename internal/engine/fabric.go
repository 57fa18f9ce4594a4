package engine

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/target"
)

// DefaultFabricJobs leaves the smallest capacities some room for their users' own work.
const DefaultFabricJobs = 2

// VOrderProperty is the table property by which Fabric's Spark V-Orders all that it writes.
const VOrderProperty = "delta.parquet.vorder.enabled"

// Fabric runs jobs in Fabric: one at a time on each table, and a limited number in all.
type Fabric struct {
	slots  *semaphore.Weighted
	tables sync.Map // from path to *semaphore.Weighted
}

// NewFabric allows so many jobs at once.
func NewFabric(jobs int) *Fabric { return &Fabric{slots: semaphore.NewWeighted(int64(jobs))} }

// Run uses the table maintenance job if that can express the work, and Livy if not. The table must be in a lakehouse.
func (f *Fabric) Run(ctx context.Context, job Job) error {
	turn, _ := f.tables.LoadOrStore(job.Table.SparkPath(), semaphore.NewWeighted(1))
	for _, limit := range []*semaphore.Weighted{turn.(*semaphore.Weighted), f.slots} {
		if err := limit.Acquire(ctx, 1); err != nil {
			return err
		}
		defer limit.Release(1)
	}
	home, err := job.Table.Lakehouse()
	if err != nil {
		return err
	}
	if work, ok := job.maintenance(home); ok {
		return home.Client.Maintain(ctx, home.Item, work)
	}
	return home.Client.RunSQL(ctx, home.Item, job.Statements(finding.Fabric))
}

func (j Job) maintenance(home target.Lakehouse) (fabric.Maintenance, bool) {
	work := fabric.Maintenance{Schema: home.Schema, Table: home.Table}
	switch j.Action {
	case finding.Optimize:
		work.Optimize = &fabric.OptimizeSettings{VOrder: j.VOrder}
		for _, path := range j.ZOrder {
			work.Optimize.ZOrderBy = append(work.Optimize.ZOrderBy, strings.Join(path, "."))
		}
	case finding.Purge:
		work.Purge = !j.VOrder || j.Metadata.Enabled(VOrderProperty)
	case finding.Vacuum:
		work.Vacuum = fabric.Retaining(j.Retain) // Left out, it might be Fabric's default and not the table's.
	}
	asks := work.Optimize != nil || work.Purge || work.Vacuum != nil
	return work, asks && work.Expressible() && j.Where == "" && j.TargetSize == 0 && !j.Full
}

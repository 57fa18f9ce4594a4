package run

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/engine"
	"github.com/laketune/laketune/internal/engine/sparkconnect"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/plan"
	"github.com/laketune/laketune/internal/policy"
)

// Engines is where the work of one process may run. Set its fields before the first use.
type Engines struct {
	Engine finding.Engine
	// LocalLimit and FabricJobs are zero for their defaults, and Spark is nil without a cluster.
	LocalLimit int64
	FabricJobs int
	Spark      *sparkconnect.Server
	InFabric   bool
	// Journal, unless nil, is told of each job in Fabric before it starts and as it goes on, so that it can be resumed.
	Journal func(InFlight) error

	once   sync.Once
	fabric *engine.Fabric
	// refreshes leads from a model's id to its *refresh, and changed from a lakehouse's to the target.Lakehouse.
	refreshes, changed sync.Map
}

// Routing gives the way in which engines are chosen.
func (e *Engines) Routing() plan.Routing {
	return plan.Routing{Engine: e.Engine, HasSpark: e.Spark != nil, LocalLimit: e.LocalLimit, InFabric: e.InFabric}
}

func (r Runner) engines() *Engines { return cmp.Or(r.Engines, &Engines{}) }

// Handled says which engine did some work, and why.
type Handled struct {
	Engine       finding.Engine `json:"engine"`
	EngineReason string         `json:"engine_reason"`
	// Statement is the work that Spark or Fabric was given, or that is left for Fabric to do, in SQL.
	Statement string `json:"statement,omitempty"`
}

func wantsVOrder(choices policy.Choices, metadata *delta.Metadata) string {
	switch {
	case choices.Consumer == policy.DirectLake:
		return "Direct Lake reads the table, and needs V-Order"
	case metadata.Enabled(engine.VOrderProperty):
		return "the table's " + engine.VOrderProperty + " asks for V-Order"
	}
	return ""
}

// hand runs a job on an engine that is at hand.
func (r Runner) hand(ctx context.Context, to finding.Engine, job engine.Job) error {
	if err := job.Table.CheckDelegable(); err != nil {
		return err
	}
	_, finish := r.Progress.Start(fmt.Sprintf("%s of %s in %s", job.Action, job.Table.Name, to), 1)
	defer finish()
	e := r.engines()
	if to == finding.Spark {
		return engine.RunInSpark(ctx, e.Spark, job)
	}
	e.once.Do(func() { e.fabric = engine.NewFabric(cmp.Or(e.FabricJobs, engine.DefaultFabricJobs)) })
	ctx, err := e.journalled(ctx, job)
	if err != nil {
		return err
	}
	return e.fabric.Run(ctx, job)
}

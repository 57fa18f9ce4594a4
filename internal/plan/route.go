package plan

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// The most bytes of one table that are rewritten here if they must cross a network, unless the user says otherwise.
const (
	FarLimit      = 5 * policy.GiB
	InFabricLimit = 100 * policy.GiB
)

// Routing chooses engines. Its zero value chooses freely, far from the data, with no Spark cluster at hand.
type Routing struct {
	Engine finding.Engine
	// ByPolicy says that the policy file named the Engine, and not --engine.
	ByPolicy bool
	// HasSpark says that a Spark Connect server was named.
	HasSpark bool
	// LocalLimit is zero for the default.
	LocalLimit int64
	InFabric   bool
}

// Need is what bears on the engine for some work. Each text is a reason, or empty.
type Need struct {
	Table target.Table
	// Bytes is what a rewrite reads.
	Bytes int64
	// MustVOrder rules out every engine but Fabric. WantsVOrder only prefers it.
	MustVOrder, WantsVOrder string
	// Obstacle rules out the local engine.
	Obstacle string
}

// Route is the engine for some work.
type Route struct {
	Engine finding.Engine
	Why    string
	VOrder bool
	// Absent says why the engine cannot be used, or is empty.
	Absent string
}

// Named reports whether the user has asked for Spark or Fabric.
func (r Routing) Named() bool { return r.Engine == finding.Spark || r.Engine == finding.Fabric }

func (r Routing) limit(table target.Table) int64 {
	switch {
	case r.LocalLimit > 0:
		return r.LocalLimit
	case !table.Store.Remote():
		return math.MaxInt64
	case r.InFabric:
		return InFabricLimit
	}
	return FarLimit
}

// Choose gives the engine for some work on a table that may be written.
func (r Routing) Choose(need Need) Route {
	_, noFabric := need.Table.Lakehouse()
	other := finding.Spark
	if noFabric == nil && (!r.HasSpark || need.WantsVOrder != "") {
		other = finding.Fabric
	}
	switch limit := r.limit(need.Table); {
	case need.MustVOrder != "":
		return r.to(finding.Fabric, need.MustVOrder, need)
	case r.Named():
		return r.to(r.Engine, r.asked(), need)
	case need.Obstacle != "":
		return r.to(other, need.Obstacle, need)
	case r.Engine == finding.Local:
		return Route{Engine: finding.Local, Why: r.asked()}
	case need.WantsVOrder != "" && noFabric == nil:
		return r.to(finding.Fabric, need.WantsVOrder, need)
	case need.Bytes > limit:
		return r.to(other, fmt.Sprintf("%s to rewrite is over the --local-limit of %s", units.Size(need.Bytes), units.Size(limit)), need)
	case need.WantsVOrder != "":
		return Route{Engine: finding.Local, Why: "the new files will lack V-Order, which only Fabric can write: " + noFabric.Error()}
	}
	return Route{Engine: finding.Local, Why: localByDefault}
}

const (
	localByDefault = "nothing calls for another engine"
	asksForIt      = " asks for it"
)

func (r Routing) chooser() string {
	if r.ByPolicy {
		return "the policy's engine"
	}
	return "--engine"
}

func (r Routing) asked() string { return r.chooser() + " " + string(r.Engine) + asksForIt }

// IsNotable reports whether the reason for the local engine could surprise the user.
func IsNotable(why string) bool {
	return why != "" && why != localByDefault && !strings.HasSuffix(why, string(finding.Local)+asksForIt)
}

func (r Routing) to(engine finding.Engine, why string, need Need) Route {
	route := Route{Engine: engine, Why: why, VOrder: engine == finding.Fabric && cmp.Or(need.MustVOrder, need.WantsVOrder) != ""}
	switch _, noFabric := need.Table.Lakehouse(); {
	case engine == finding.Local:
	case engine == finding.Fabric && noFabric != nil:
		route.Absent = noFabric.Error()
	case cmp.Or(r.Engine, finding.Auto) != finding.Auto && r.Engine != engine:
		route.Absent = fmt.Sprintf("%s is %s", r.chooser(), r.Engine)
	case engine == finding.Spark && !r.HasSpark:
		route.Absent = "no --spark-url was given"
	}
	return route
}

// Unmet says why work is left to the user, and what to run. The statement may be empty.
func (r Route) Unmet(statement string) string {
	text := r.Why
	if r.Absent != "" {
		text += ", but " + r.Absent
	}
	if statement != "" {
		text += fmt.Sprintf(". Run this in %s: %s", r.Engine, statement)
	}
	return text
}

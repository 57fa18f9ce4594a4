package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// Handover is what a step's engine means for it.
type Handover struct {
	EngineReason string `json:"engine_reason"`
	// Delegated says that fix hands the step to Spark or Fabric.
	Delegated bool `json:"delegated"`
	// Statement is the step in the SQL of an engine that is not the local one.
	Statement string `json:"statement,omitempty"`
	// EstimatedTransferBytes is the data that passes between this machine and an object store.
	EstimatedTransferBytes int64 `json:"estimated_transfer_bytes"`
	// EstimatedCUHours is what Fabric's Spark takes of the capacity.
	EstimatedCUHours float64 `json:"estimated_cu_hours"`

	absent string
}

// Setting is what routing needs to know beside a table's steps.
type Setting struct {
	Table target.Table
	// WantsVOrder says why the table's new files should be V-Ordered, or is empty.
	WantsVOrder string
	Budget      Budget
	// Approved holds the steps of a binding plan, whose engines stand.
	Approved []Step
}

// Route gives each of a table's steps its engine. All its rewrites count as one job, and those that come to the same
// engine become one step.
func (r Routing) Route(steps []Step, in Setting) (routed []Step) {
	if in.Table.CheckWritable() != nil {
		return steps
	}
	var bytes int64
	for _, step := range steps {
		if step.Rewrites() {
			bytes += step.Bytes
		}
		if step.VOrder {
			in.WantsVOrder = cmp.Or(in.WantsVOrder, step.WhyNotLocal)
		}
	}
	bytes = min(bytes, cmp.Or(in.Budget.Bytes, math.MaxInt64))
	for _, step := range steps {
		need := Need{Table: in.Table, Obstacle: step.WhyNotLocal}
		if step.Rewrites() {
			need.Bytes, need.WantsVOrder = bytes, in.WantsVOrder
		}
		if step.VOrder {
			need.MustVOrder = step.WhyNotLocal
		}
		switch {
		case step.OnlyMends():
			if route := r.chooseAs(step, need, in.Approved); route.Engine != finding.Local {
				step.Held = route.Why + ", but no OPTIMIZE in " + string(route.Engine) + " repairs this: pass --engine local"
			}
		case step.Rewrites() || step.Action == finding.SetProperties || step.Action == finding.Vacuum && !step.Refused:
			step.Follow(r.chooseAs(step, need, in.Approved))
			step.Refused = !step.Delegated && (step.Refused || step.Engine == r.Engine && r.Named())
		case r.Named() && !step.Refused:
			step.EngineReason = "no statement does this in " + string(r.Engine)
		}
		if same := slices.IndexFunc(routed, step.SameWork); same >= 0 {
			routed[same].merge(step)
		} else {
			routed = append(routed, step)
		}
	}
	return routed
}

func (r Routing) chooseAs(step Step, need Need, approved []Step) Route {
	i := slices.IndexFunc(approved, step.SameWork)
	if i < 0 && !step.VOrder {
		i = slices.IndexFunc(approved, func(other Step) bool { return other.Action == step.Action })
	}
	if i < 0 || approved[i].Engine == finding.Local && step.Engine != finding.Local {
		return r.Choose(need)
	}
	return r.to(approved[i].Engine, approved[i].whyThere(), need)
}

func (s Step) whyThere() string { return cmp.Or(s.EngineReason, s.WhyNotLocal, localByDefault) }

// Resume finds out whether the engine of a step from a saved plan is at hand.
func (r Routing) Resume(step *Step, table target.Table) {
	if table.Err == nil && table.CheckWritable() == nil && step.Action != finding.Checkpoint && step.Action != finding.CleanLog {
		step.Follow(r.to(step.Engine, step.whyThere(), Need{Table: table}))
	}
}

// Follow gives the step an engine.
func (s *Step) Follow(route Route) {
	s.Engine, s.EngineReason, s.WhyNotLocal, s.absent = route.Engine, route.Why, "", route.Absent
	s.VOrder, s.Delegated = route.VOrder, false
	if route.Engine != finding.Local {
		s.WhyNotLocal, s.Delegated = route.Why, route.Absent == ""
	}
}

// Route gives what the step follows.
func (s Step) Route() Route { return Route{s.Engine, s.whyThere(), s.VOrder, s.absent} }

// merge takes in another rewrite that the same statement will do. The two are of different classes of files, unless
// one is that of all files without V-Order.
func (s *Step) merge(other Step) {
	files, bytes, outputs := s.Files+other.Files, s.Bytes+other.Bytes, s.ExpectedFiles+other.ExpectedFiles
	if s.absorb(other); s.Partitions != nil || !slices.Contains(s.Checks, "vorder") {
		s.Files, s.Bytes, s.ExpectedFiles = files, bytes, outputs
	}
}

// Unmet says why no engine at hand takes the step, and what the user can run.
func (s Step) Unmet() string {
	return Route{Engine: s.Engine, Why: s.WhyNotLocal, Absent: s.absent}.Unmet(s.Statement)
}

// Remark says what the user should know of the step's engine, or is empty.
func (s Step) Remark() string {
	switch route := s.Route(); {
	case s.Delegated:
		return "in " + string(s.Engine) + ": " + route.Why
	case s.Refused:
		return "refused: " + s.Unmet()
	case s.Engine != finding.Local:
		return "left to " + string(s.Engine) + ": " + s.Unmet()
	case IsNotable(route.Why):
		return "runs here: " + route.Why
	}
	return ""
}

// approvedGrowth is how much larger than approved a rewrite may be that cannot be confined to certain files.
const approvedGrowth = 1.25

// Guard holds back a delegated rewrite where a local one would be narrowed. Approved may be nil.
func (s *Step) Guard(mutationsAreBusy bool, approved *Step) {
	switch {
	case !s.Delegated || s.Held != "":
	case mutationsAreBusy:
		s.Held = "a recurring MERGE, UPDATE or DELETE is active, and " + string(s.Engine) + " cannot be kept off its files"
	case approved != nil && float64(s.Bytes) > approvedGrowth*float64(approved.Bytes):
		s.Held = "it would now rewrite far more than was approved: plan again"
	}
}

// A rough model of a job on two medium nodes, which draw 4 CU each. Fabric does not bill their start.
const (
	fabricStartSeconds = 120
	fabricCU           = 8
	// transfers counts the download, the upload, and the download that verifies it.
	transfers = 3
)

var clusterSpeed = speed{secondsPerStep: 60, secondsPerFile: 0.01, bytesPerSecond: float64(50 * policy.MiB)}

func (s Step) clusterSeconds() (active, waiting float64) {
	active = clusterSpeed.secondsPerStep + float64(s.Files)*clusterSpeed.secondsPerFile
	if s.Rewrites() {
		active += float64(s.Bytes) / clusterSpeed.bytesPerSecond
	}
	if s.Engine == finding.Fabric {
		waiting = fabricStartSeconds
	}
	return active, waiting
}

func (s *Step) estimateHandover() {
	s.EngineReason, s.EstimatedTransferBytes, s.EstimatedCUHours = s.whyThere(), 0, 0
	switch active, _ := s.clusterSeconds(); {
	case s.Engine == finding.Fabric:
		s.EstimatedCUHours = math.Ceil(active/3600*fabricCU*100) / 100
	case s.Engine == finding.Local && s.Rewrites() && speedAt(s.Location) == objectStoreSpeed:
		s.EstimatedTransferBytes = transfers * s.Bytes
	}
}

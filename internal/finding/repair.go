package finding

// Action is a kind of maintenance.
type Action string

// The actions.
const (
	Optimize Action = "optimize"
)

// Engine is what carries out an action.
type Engine string

// The engines. Auto leaves the choice to the plan.
const (
	Auto   Engine = "auto"
	Local  Engine = "local"
	Spark  Engine = "spark"
	Fabric Engine = "fabric"
)

// Engines lists every engine that a user may name.
var Engines = []Engine{Auto, Local, Spark, Fabric}

// Repair is the work that would clear a finding.
type Repair struct {
	Action Action
	Engine Engine
	// WhyNotLocal says why the work needs another engine. It is empty for the local one.
	WhyNotLocal string
	// Refused is set when the cause is the table as a whole, and not just some of its files.
	Refused bool
	// Files and Bytes measure what the work would read, and Outputs estimates the files that it would write.
	Files, Bytes, Outputs int64
	// Partitions holds the keys of the partitions to work on.
	Partitions map[string]bool
}

package finding

// Action is a kind of maintenance.
type Action string

// The actions, in the order in which they are safe to run.
const (
	Purge         Action = "purge"
	Optimize      Action = "optimize"
	SetProperties Action = "properties"
	Vacuum        Action = "vacuum"
	Checkpoint    Action = "checkpoint"
	CleanLog      Action = "clean-log"
)

// Actions lists every action in the order of a table's steps. Properties come before the vacuum, which a longer
// retention must bind, and the checkpoint after all that commit, so that it covers them.
var Actions = []Action{Purge, Optimize, SetProperties, Vacuum, Checkpoint, CleanLog}

// NeedConsent lists the actions that run only if allowed by name: they end time travel, or fail running streams.
var NeedConsent = []Action{Vacuum, CleanLog, SetProperties}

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

// Flaw is something wrong with single files, which laketune's rewrite mends and an engine's OPTIMIZE passes over.
// Each is spelled as the check that finds it.
type Flaw string

// The flaws.
const (
	TooLarge      Flaw = "large-files"
	ThinRowGroups Flaw = "small-row-groups"
	NoStats       Flaw = "missing-stats"
	FalseStats    Flaw = "invalid-stats"
	UnsafePath    Flaw = "unsafe-paths"
)

// Flaws lists every flaw.
var Flaws = []Flaw{TooLarge, ThinRowGroups, NoStats, FalseStats, UnsafePath}

// Repair is the work that would clear a finding.
type Repair struct {
	Action Action
	Engine Engine
	// WhyNotLocal says why the work needs another engine. It is empty for the local one.
	WhyNotLocal string
	// Refused is set when the cause is the table as a whole, and not just some of its files.
	Refused bool
	// Files and Bytes measure what a rewrite would read, or what a vacuum or a log clean-up would delete.
	// For a checkpoint, Files counts the commits that it would cover. Outputs estimates the files of a rewrite.
	Files, Bytes, Outputs int64
	// Partitions holds the keys of the partitions to rewrite. Nil stands for the whole table.
	Partitions map[string]bool
	// VOrder is set for a rewrite whose output must be V-Ordered.
	VOrder bool
	// Properties holds the table properties to set. None of them upgrades the protocol or shortens a retention.
	Properties map[string]string
	// Lite is set for a vacuum of only the files that the log names.
	Lite bool
	// Benefit estimates the seconds of work that one cold read of the whole table would be spared. It is for ranking.
	Benefit float64
}

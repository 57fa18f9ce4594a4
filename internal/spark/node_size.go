package spark

import (
	"fmt"
	"slices"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/units"
)

// Node is one of Fabric's node sizes.
type Node struct {
	Size  string `json:"size"`
	Cores int64  `json:"cores"`
	// Memory is that of the driver or executor on it.
	Memory int64  `json:"memory_bytes"`
	Reason string `json:"reason"`
}

var nodes = []Node{
	{Size: "Small", Cores: 4, Memory: 28 * policy.GiB},
	{Size: "Medium", Cores: 8, Memory: 56 * policy.GiB},
	{Size: "Large", Cores: 16, Memory: 112 * policy.GiB},
	{Size: "XLarge", Cores: 32, Memory: 224 * policy.GiB},
	{Size: "XXLarge", Cores: 64, Memory: 400 * policy.GiB},
}

const (
	// These are the shares of the heap that one large task can get, and that a broadcast should stay within.
	taskHeapShare, broadcastHeapShare = 0.3, 0.1
	// Beyond maxNodes, larger nodes are better, since they shuffle less over the network.
	maxNodes = 32
	// starterSeconds is the length of run below which the minutes to start a custom pool outweigh a smaller node.
	starterSeconds = 1800
)

// nodeFor returns the smallest node that meets every need. All sizes have about the same memory for each core, so a
// larger one helps a few large tasks, but not tasks that all spill.
func nodeFor(runs []*run) Node {
	size := 0
	reason := "the work fits the smallest node, and runs long enough to be worth a custom pool's start"
	need := func(fits func(Node) bool, format string, args ...any) {
		at := slices.IndexFunc(nodes, fits)
		if at < 0 {
			at = len(nodes) - 1
		}
		if at > size {
			size = at
			reason = fmt.Sprintf(format, args...)
		}
	}
	holds := func(bytes int64, share float64) func(Node) bool {
		return func(n Node) bool { return float64(n.Memory)*share >= float64(bytes) }
	}
	for _, r := range runs {
		if r.Length().Seconds() < starterSeconds {
			need(func(n Node) bool { return n.Size == "Medium" }, "the work fits the starter pool, which starts in seconds where other sizes take minutes")
		}
		cores := int64(ratio(r.Totals.TaskTime.Seconds(), length(r.busy)))
		need(func(n Node) bool { return n.Cores*maxNodes >= cores }, "the jobs kept %s busy", units.Count(cores, "core"))
		for _, stage := range r.stages {
			if held := stage.TaskMemory + stage.TaskSpill; 2*stage.Spilling < stage.Tasks || stage.Planned < nodes[0].Cores {
				need(holds(held, taskHeapShare), "a task of stage %d needed %s", stage.ID, units.Size(held))
			}
		}
		for _, query := range r.queries {
			for _, sent := range query.Broadcasts {
				need(holds(sent.Bytes, broadcastHeapShare), "query %d broadcast %s", query.ID, units.Size(sent.Bytes))
			}
		}
		for _, one := range outOfMemory.Run(r) {
			had := memoryOf(r.Properties["spark.executor.memory"])
			if one.kind == inDriver {
				had = memoryOf(r.Properties["spark.driver.memory"])
			}
			need(holds(had+1, 1), "the %s ran out of memory with %s", one.kind, units.Size(had))
		}
	}
	node := nodes[size]
	node.Reason = reason
	return node
}

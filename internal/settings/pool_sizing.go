package settings

import (
	"cmp"
	"fmt"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var nodeCores = map[string]int64{"Small": 4, "Medium": 8, "Large": 16, "XLarge": 32, "XXLarge": 64}

// sizing holds the cores of the driver and of each executor, and the range of executors. Zero means unknown.
type sizing struct {
	driver, executor, minExecutors, maxExecutors int64
	dynamic                                      Value
}

func (c *Config) sizing() sizing {
	s := sizing{driver: c.value(driverCoresKey).number(), executor: c.value(executorCoresKey).number(), dynamic: c.value(dynamicKey)}
	if c.Pool != nil {
		s.executor = cmp.Or(s.executor, nodeCores[c.Pool.NodeSize])
	}
	s.driver = cmp.Or(s.driver, s.executor)
	s.minExecutors = c.value(minExecutorsKey).number()
	s.maxExecutors = c.value(maxExecutorsKey).number()
	if s.dynamic.off() || s.maxExecutors == 0 {
		s.minExecutors = cmp.Or(c.value(executorsKey).number(), s.minExecutors)
		s.maxExecutors = s.minExecutors
	}
	return s
}

var poolSizing = &Check{
	Name:    "pool-sizing",
	Summary: "Autoscale, dynamic allocation and the capacity that do not fit each other",
	Explanation: `One node of a pool is the driver and each other node an executor, but a single node is split between the two. A session
gains executors only by dynamic allocation, and the pool nodes only by autoscale.

It is a warning if a minimum is above its maximum; if there are more executors than nodes for them, or more cores in one
than in a node; if the pool may scale but the executors are fixed below it; if a pool of fixed size has nodes that the
executors cannot use; or if the session's maximum is more than the capacity gives one job. A minimum above that is critical.
The capacity comes from Fabric or from --sku.`,
	Run: func(c *Config) (findings []Finding) {
		s := c.sizing()
		report := func(severity finding.Severity, remedy, format string, args ...any) {
			findings = append(findings, newFinding(severity, finding.Evidence{"min_executors": s.minExecutors, "max_executors": s.maxExecutors}, fmt.Sprintf(format, args...), remedy))
		}
		if s.minExecutors > s.maxExecutors {
			report(finding.Warning, "Lower the minimum", "Dynamic allocation has a minimum of %d executors, above its maximum of %d", s.minExecutors, s.maxExecutors)
		}
		leastCores, mostCores := s.driver+s.minExecutors*s.executor, s.driver+s.maxExecutors*s.executor
		if pool := c.Pool; pool != nil && pool.AutoScale.MaxNodeCount > 0 {
			scale := pool.AutoScale
			node := nodeCores[pool.NodeSize]
			room := max(scale.MaxNodeCount-1, 1)
			switch {
			case scale.MinNodeCount > scale.MaxNodeCount:
				report(finding.Warning, "Lower the minimum", "The pool has a minimum of %d nodes, above its maximum of %d", scale.MinNodeCount, scale.MaxNodeCount)
			case s.maxExecutors > room:
				report(finding.Warning, fmt.Sprintf("Allow at most %d executors, or give the pool %d nodes", room, s.maxExecutors+1),
					"The session may ask for %d executors, but the pool's %s leave room for %d", s.maxExecutors, units.Count(scale.MaxNodeCount, "node"), room)
			case scale.Enabled && s.dynamic.off() && s.maxExecutors < room && scale.MinNodeCount < scale.MaxNodeCount:
				report(finding.Warning, "Turn dynamic allocation on", "The pool may scale to %d nodes, but without dynamic allocation a session never asks for them", scale.MaxNodeCount)
			case !scale.Enabled && s.maxExecutors > 0 && s.maxExecutors < room:
				report(finding.Warning, "Turn autoscale on, or shrink the pool", "The pool is fixed at %d nodes, but the driver and executors use at most %d", scale.MaxNodeCount, s.maxExecutors+1)
			}
			if node > 0 && max(s.driver, s.executor) > node {
				report(finding.Warning, "Ask for fewer cores, or choose larger nodes", "The driver or an executor asks for %d cores, but a %s node has %d", max(s.driver, s.executor), pool.NodeSize, node)
			}
			if node > 0 {
				leastCores, mostCores = node*scale.MinNodeCount, node*scale.MaxNodeCount
			}
		}
		switch limits, known := capacity.LimitsOf(c.SKU); {
		case known && leastCores > limits.JobCores:
			report(finding.Critical, "Use fewer or smaller nodes, or a larger capacity", "A session needs %d vCores to start, but %s gives one job %d", leastCores, limits.Name, limits.JobCores)
		case known && mostCores > limits.JobCores:
			report(finding.Warning, "Lower the maximum, so that other sessions can start", "A session may grow to %d vCores, but %s has %d in all", mostCores, limits.Name, limits.JobCores)
		}
		return findings
	},
}

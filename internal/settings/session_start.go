package settings

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/finding"
)

// RegionalDemand is the one cause of a slow start that no setting shows.
const RegionalDemand = "when demand has used up the region's starter pools, a session takes 2 to 5 minutes too"

var sessionStart = &Check{
	Name:    "session-start",
	Summary: "What makes a session take minutes to start",
	Explanation: `A session from the starter pool starts in 5 to 10 seconds. Microsoft's figures for the rest:

| Cause | Start |
|---|---|
| Private Link or a managed virtual network | 2 to 5 minutes |
| A custom pool, or nodes other than Medium | 2 to 5 minutes |
| Libraries or Spark properties in the environment | 30 seconds to 5 minutes more |
| Demand in the region, which no setting shows | 2 to 5 minutes |

Each is for information, since it may be worth its price. Fabric's API shows managed private endpoints, and a workspace that
denies public access; for a file, or for Private Link on the whole tenant, give --private-link or --managed-vnet.`,
	Run: func(c *Config) (findings []Finding) {
		const cold = ", so a session takes 2 to 5 minutes to start"
		const share = "Start fewer sessions: share one by high concurrency"
		report := func(cause, message, remedy string) {
			findings = append(findings, newFinding(finding.Info, finding.Evidence{"cause": cause}, message, remedy))
		}
		if c.PrivateLink {
			report("private_link", "Private Link rules out the starter pool"+cold, share)
		}
		if c.ManagedNet {
			report("managed_vnet", "A managed virtual network rules out the starter pool"+cold, share)
		}
		// The cores in an event log or a dump of another Spark say nothing of Fabric's pools.
		sizing := c.sizing()
		sized := c.Properties[executorCoresKey].Stage != Session || c.runtime() > 0
		switch starter := "Use the starter pool, with its Medium nodes, for short jobs"; {
		case c.Pool != nil && !strings.EqualFold(c.Pool.Name, StarterPool):
			report("custom_pool", "A custom pool is not kept warm"+cold, starter)
		case c.value(skipStarterKey).on():
			report("custom_pool", skipStarterKey+" is true"+cold, starter)
		case sized && sizing.executor > 0 && (sizing.executor != capacity.NodeCores || sizing.driver != capacity.NodeCores):
			report("custom_compute", fmt.Sprintf("A driver of %d cores with executors of %d is not the starter pool's size%s", sizing.driver, sizing.executor, cold), starter)
		}
		if c.Libraries > 0 {
			report("libraries", fmt.Sprintf("The environment's libraries (%d) add 30 seconds to 5 minutes to each start", c.Libraries),
				"Keep the libraries that only some notebooks need in an environment of their own")
		}
		if c.EnvironmentProperties > 0 {
			report("properties", fmt.Sprintf("The environment's Spark properties (%d) can add 30 seconds to 5 minutes to each start", c.EnvironmentProperties),
				"Where the start matters most, set those that can change in a session with spark.conf.set")
		}
		return findings
	},
}

// StartNote returns a sentence on what else can slow the start of a session.
func (c *Config) StartNote() string {
	if len(sessionStart.Run(c)) > 0 {
		return "Apart from these causes of a slow start: " + RegionalDemand + "."
	}
	return "Nothing seen here slows a session's start. A custom pool, libraries, Private Link or a managed virtual network would; and " +
		RegionalDemand + "."
}

package settings

import (
	"strings"

	"github.com/laketune/laketune/internal/finding"
)

var adaptiveExecution = &Check{
	Name:    "adaptive-execution",
	Summary: "Adaptive query execution, or a part of it, turned off",
	Explanation: `Adaptive execution merges small shuffle partitions, splits skewed ones and picks joins by real sizes. It is on by default.
Turning it off is a warning, and so is turning off the merging or the splitting.`,
	Run: func(c *Config) (findings []Finding) {
		if value := c.value(adaptiveKey); value.off() {
			return change(value, finding.Warning, ", so Spark cannot adapt partitions and joins to the data", "true")
		}
		if value := c.value(coalesceKey); value.off() {
			findings = change(value, finding.Warning, ", so small shuffle partitions are not merged", "true")
		}
		if value := c.value(skewJoinKey); value.off() {
			findings = append(findings, change(value, finding.Warning, ", so a skewed join waits for its largest partition", "true")...)
		}
		return findings
	},
}

var nativeEngine = &Check{
	Name:    "native-engine",
	Summary: "The native execution engine off, or asked of a runtime without it",
	Explanation: `From Runtime 1.3 the native engine runs the operators that it supports outside the JVM, and leaves the rest to Spark.
It is set in the environment or in %%configure. Off, or not set, is for information: the gain depends on the queries. On with
an earlier runtime is a warning.`,
	Run: func(c *Config) []Finding {
		switch value := c.value(nativeKey); {
		case c.before13() && value.on():
			return []Finding{findingAbout(value, finding.Warning, ", but the native engine needs Runtime 1.3 or later", "Move to Runtime 1.3 or 2.0")}
		case c.before13():
		case value.off():
			return change(value, finding.Info, ", so every query runs in the JVM", "true")
		case value.Value == nil && !c.Logged:
			findings := change(value, finding.Info, "", "true")
			findings[0].Message = nativeKey + " is not set, so nothing here asks for the native engine"
			return findings
		}
		return nil
	},
}

var autotune = &Check{
	Name:    "autotune",
	Summary: "Autotune turned on where it cannot work",
	Explanation: `Autotune works only on Runtime 1.2, whose support has ended, and even there not with high concurrency or private
endpoints. On in any of those cases, or with an unknown runtime, it is a warning. laketune spark works out the same three
settings from a run's event log.`,
	Run: func(c *Config) []Finding {
		value := c.value(autotuneKey)
		var obstacles []string
		if c.runtime() == 0 {
			obstacles = append(obstacles, "on any runtime after 1.2")
		} else if c.runtime() != 1.2 {
			obstacles = append(obstacles, "on Runtime "+c.Runtime)
		}
		if c.HighConcurrency || c.value(highConcurrencyKey).on() {
			obstacles = append(obstacles, "with high concurrency")
		}
		if c.PrivateLink || c.ManagedNet {
			obstacles = append(obstacles, "with private endpoints")
		}
		if !value.on() || obstacles == nil {
			return nil
		}
		findings := removal(value, finding.Warning, ", but autotune does not work "+strings.Join(obstacles, " or "))
		findings[0].Remedy += ", and tune from a run with: laketune spark LOG"
		return findings
	},
}

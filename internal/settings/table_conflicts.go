package settings

import (
	"fmt"
	"strings"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
)

const (
	optimizeWriteProperty = "delta.autoOptimize.optimizeWrite"
	autoCompactProperty   = "delta.autoOptimize.autoCompact"
	targetSizeProperty    = "delta.targetFileSize"
)

var tableConflicts = &Check{
	Name:    "table-conflicts",
	Summary: "Session settings and table properties that disagree",
	Explanation: `With --tables, the session is compared with each table's properties. V-Order on in the session overrides a table that turns it
off. Optimized write and auto compaction are left to the table only while the session does not set them. Each such
disagreement is a warning. A table's ` + targetSizeProperty + ` overrides the session's sizes and the adaptive target, which is
for information.`,
	Run: func(c *Config) (findings []Finding) {
		conflict := func(value Value, property string, severity finding.Severity, differs func(string) bool, outcome, remedy string) {
			var names []string
			for _, table := range c.Tables {
				if own, set := table.Properties[property]; set && differs(own) {
					names = append(names, table.Name)
				}
			}
			if len(names) > 0 {
				found := findingAbout(value, severity, fmt.Sprintf(", but %s says otherwise on %s%s", property, listOf(names), outcome), remedy)
				found.Evidence["property"] = property
				found.Evidence["tables"] = names
				findings = append(findings, found)
			}
		}
		opposes := func(value Value) func(string) bool {
			return func(own string) bool { return checkBool(own) == nil && !strings.EqualFold(own, value.text()) }
		}
		if value := c.value(vOrderKey); value.on() {
			conflict(value, layout.VOrderProperty, finding.Warning, opposes(value), ", and the session wins",
				"Turn it off in the session, and on in the properties of the tables that need it")
		}
		for _, property := range []string{optimizeWriteProperty, autoCompactProperty} {
			if value := c.value(tableProperties[property]); value.Source != fromDefault && (value.on() || value.off()) {
				conflict(value, property, finding.Warning, opposes(value), "", "Leave the session's key unset, so that each table decides")
			}
		}
		for _, name := range []string{optimizeMaxKey, binSizeKey, adaptiveSizeKey} {
			if value := c.value(name); name == adaptiveSizeKey && value.on() || name != adaptiveSizeKey && value.explicit {
				conflict(value, targetSizeProperty, finding.Info, func(own string) bool { return binSize(own) != binSize(value.text()) },
					", and the table wins", "Unless that is meant: laketune set TABLE --unset "+targetSizeProperty)
				break
			}
		}
		return findings
	},
}

package settings

import (
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/units"
)

var vOrder = &Check{
	Name:    "vorder-setting",
	Summary: "V-Order off for Direct Lake, or on for heavy writing",
	Explanation: `By Microsoft's figures, V-Order makes cold Direct Lake queries 40 to 60% faster and writes 15 to 33% slower, and
gains Spark nothing. The check compares ` + vOrderKey + ` with the workload, or with the chosen profile if the workload
is unknown. Off for Direct Lake is a warning, unless every Direct Lake table turns it on itself. On for heavy writing is a
warning. On for Spark is for information, as is any finding that rests only on an event log's workload.`,
	Run: func(c *Config) []Finding {
		value := c.value(vOrderKey)
		switch aim := c.targetProfile(); {
		case aim == ReadHeavyForPBI && value.off() && !c.directLakeTablesSetVOrder():
			return change(value, finding.Warning, ", so Direct Lake reads new files more slowly", "true")
		case aim == WriteHeavy && value.on():
			return change(value, warningIf(c.Workload.Basis != OfLog), ", which slows writes and pays off only for Direct Lake", "false")
		case aim == ReadHeavyForSpark && value.on() && !slices.Contains(c.Workload.Uses, SQLReads):
			return change(value, finding.Info, ", which slows writes and gains Spark nothing", "false")
		}
		return nil
	},
}

// directLakeTablesSetVOrder reports whether there are Direct Lake tables, and all turn V-Order on in their properties.
func (c *Config) directLakeTablesSetVOrder() (all bool) {
	for _, table := range c.Tables {
		if table.DirectLake {
			all = strings.EqualFold(table.Properties[layout.VOrderProperty], "true")
			if !all {
				break
			}
		}
	}
	return all
}

const minBinSize = 32 * policy.MiB

// binSize returns a bin size in bytes, or zero if it is malformed. A bare number is megabytes, unless it is too large to mean that.
func binSize(text string) int64 {
	size, _ := policy.ParseSize(text)
	if checkInt(text) == nil && size < policy.MiB {
		return size * policy.MiB
	}
	return size
}

// tinyTables returns the names of the tables that get tiny writes and do not set a property.
func (c *Config) tinyTables(property string) (names []string) {
	for _, table := range c.Tables {
		if _, decided := table.Properties[property]; table.TinyWrites && !decided {
			names = append(names, table.Name)
		}
	}
	return names
}

var optimizedWrite = &Check{
	Name:    "optimized-write",
	Summary: "Optimized write off where readers need large files, or a bin size out of range",
	Explanation: `Optimized write shuffles rows before writing, so that each partition gets few files. Off, or left to the tables, it is a
warning for a workload of reads, but for information if only an event log shows that. Turned off outright for any other
workload it is for information, and a warning if a table gets tiny writes. A bin size under 32 MiB or above 1 GiB is a
warning; those bounds are laketune's own. A bare 128 means 128 MB.`,
	Run: func(c *Config) (findings []Finding) {
		value := c.value(optimizeWriteKey)
		aim := c.targetProfile()
		switch {
		case (aim == ReadHeavyForSpark || aim == ReadHeavyForPBI) && (value.off() || value.text() == unset):
			findings = change(value, warningIf(c.Workload.Basis != OfLog), ", so writes can leave readers many small files", "true")
		case value.off():
			findings = removal(value, warningIf(len(c.tinyTables(optimizeWriteProperty)) > 0), ", so every task writes its own files; unset, each table decides")
		}
		bin := c.value(binSizeKey)
		if size := binSize(bin.text()); bin.explicit && size > 0 && (size < minBinSize || size > policy.GiB) {
			findings = append(findings, removal(bin, finding.Warning, ", which aims at files of "+units.Size(size)+" where 128 MiB to 1 GiB read best")...)
		}
		return findings
	},
}

var autoCompaction = &Check{
	Name:    "auto-compaction",
	Summary: "Auto compaction off",
	Explanation: `Auto compaction merges a partition's files right after the write that leaves it with 50 small ones, which makes that
write slower. Off, it is a warning if a table that has no property for it gets tiny writes. Otherwise it is for information,
and for heavy writing it is not reported.`,
	Run: func(c *Config) []Finding {
		value := c.value(autoCompactKey)
		tiny := c.tinyTables(autoCompactProperty)
		switch {
		case !value.off():
		case len(tiny) > 0:
			return change(value, finding.Warning, ", and tiny writes pile up small files in "+listOf(tiny), "true")
		case c.targetProfile() != WriteHeavy:
			return change(value, finding.Info, ", so small files stay until OPTIMIZE runs, unless a table turns it on", "true")
		}
		return nil
	},
}

var maxRecordsPerFile = &Check{
	Name:    "max-records-per-file",
	Summary: "A cap on the rows of a file",
	Explanation: maxRecordsKey + ` cuts files by rows, whatever their size, and so works against every size target. Microsoft
now advises against it. Any value above zero is a warning.`,
	Run: func(c *Config) []Finding {
		if value := c.value(maxRecordsKey); checkInt(value.text()) == nil && value.number() > 0 {
			return removal(value, finding.Warning, ", which cuts files short of their target size")
		}
		return nil
	},
}

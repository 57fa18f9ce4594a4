package settings

import (
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/units"
)

// onFrom20 returns the findings on a boolean key that Runtime 1.3 leaves off and 2.0 turns on.
func (c *Config) onFrom20(name, consequence string) []Finding {
	switch value := c.value(name); {
	case c.before13():
	case value.off():
		return change(value, warningIf(c.runtime() >= 2), ", "+consequence, "true")
	case value.Value == nil && !c.Logged:
		findings := change(value, finding.Info, "", "true")
		findings[0].Message = name + " is not set. Before Runtime 2.0 it is off, " + consequence
		return findings
	}
	return nil
}

var adaptiveFileSize = &Check{
	Name:    "adaptive-file-size",
	Summary: "The adaptive target file size off, or its bounds out of range",
	Explanation: `With it, the target grows with the table, from 128 MB below 10 GB to 1 GB above 10 TB. Runtime 2.0 turns it on, and off
there is a warning; on 1.3 or an unknown runtime it is for information. A bound outside 128 MB to 1 GB, which is Microsoft's
range, or a minimum above the maximum, is a warning.`,
	Run: func(c *Config) []Finding {
		findings := c.onFrom20(adaptiveSizeKey, "so small and large tables get files of the same size")
		low, high := c.value(adaptiveMinKey), c.value(adaptiveMaxKey)
		for _, bound := range []Value{low, high} {
			if size := bound.size(); size > 0 && (size < 128*policy.MiB || size > policy.GiB) {
				findings = append(findings, removal(bound, finding.Warning, ", outside 128 MB to 1 GB")...)
			}
		}
		if low.explicit && high.explicit && low.size() > high.size() && high.size() > 0 {
			findings = append(findings, removal(low, finding.Warning, ", above the maximum of "+high.text())...)
		}
		return findings
	},
}

var fileLevelTargets = &Check{
	Name:    "file-level-targets",
	Summary: "File-level compaction targets off",
	Explanation: `With them, OPTIMIZE leaves a file that reached half the target that it was written for, even after the target has grown.
Runtime 2.0 turns them on, and off there is a warning; on 1.3 or an unknown runtime it is for information.`,
	Run: func(c *Config) []Finding {
		return c.onFrom20(fileLevelKey, "so OPTIMIZE rewrites compacted files whenever the target grows")
	},
}

var optimizeFileSize = &Check{
	Name:    "optimize-file-size",
	Summary: "OPTIMIZE set to write files above 1 GB",
	Explanation: `Microsoft's targets end at 1 GB. Larger files limit parallelism and skipping, and OPTIMIZE never splits them again. A
maxFileSize above 1 GiB is a warning.`,
	Run: func(c *Config) []Finding {
		if value := c.value(optimizeMaxKey); value.size() > policy.GiB {
			return removal(value, finding.Warning, ", so OPTIMIZE writes files of up to "+units.Size(value.size())+" where 1 GiB is the most that helps")
		}
		return nil
	},
}

var retentionCheck = &Check{
	Name:    "retention-check",
	Summary: "VACUUM's safety check turned off",
	Explanation: `The check keeps VACUUM from using a retention under 7 days. Without it, a short one can delete files that a running
query, a stream, a Direct Lake model or an unfinished write still needs. Off is critical, since that cannot be undone.`,
	Run: func(c *Config) []Finding {
		if value := c.value(retentionKey); value.off() {
			return removal(value, finding.Critical, ", so a VACUUM with a short retention can delete files that are still in use")
		}
		return nil
	},
}

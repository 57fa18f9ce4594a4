package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/units"
)

var resourceProfile = &Check{
	Name:    "resource-profile",
	Summary: "A resource profile that does not suit the workload, or that conflicts with a property",
	Explanation: fmt.Sprintf(`A profile sets how a session writes:

| Profile | For | V-Order | Optimized write | Bin size |
|---|---|---|---|---|
| writeHeavy | Heavy writing | Off | Partitioned tables only | 128 MB |
| readHeavyForSpark | Spark and the SQL endpoint | Not set | On | 128 MB |
| readHeavyForPBI | Direct Lake | On | On | 1 GB |

The workload is what --used-for, --consumer or --layer states. Otherwise the tables show it: Direct Lake where a model
reads one, and heavy writing where another is written at least hourly. Otherwise an event log does: it is of one kind if
the queries that write, or those that only read, take %s of the task time. Heavy writing beside reading needs separate
environments.

Another built-in profile is a warning, but for information if only a log shows the workload. A custom profile is judged by
its keys alone. A profile has been seen to override its own keys when they are passed at start-up, so such a key in
%%%%configure is a warning, and in an environment for information; spark.conf.set always wins.`, units.Percent(dominant)),
	Run: func(c *Config) []Finding { return slices.Concat(c.profileFit(), c.profileConflicts()) },
}

func (c *Config) profileFit() []Finding {
	profile, _ := c.profile()
	value := c.value(profileKey)
	wanted := c.Workload.Profiles()
	severity := warningIf(c.Workload.Basis == Stated || c.Workload.Basis == OfTables)
	for name := range profiles {
		if profile != name && len(profile) < 2*len(name) && levenshtein.ComputeDistance(strings.ToLower(profile), strings.ToLower(name)) <= maxTypos {
			return change(value, finding.Warning, ", which names a custom profile and looks like a typo for "+name, name)
		}
	}
	var nouns []string
	for _, use := range c.Workload.Uses {
		nouns = append(nouns, use.noun())
	}
	switch workload := strings.Join(nouns, " and "); {
	case profile == "" || len(wanted) == 0:
	case len(wanted) > 1:
		return []Finding{newFinding(severity, finding.Evidence{"profile": profile, "recommended": wanted},
			"No one profile suits "+workload, "Use separate environments: one with "+strings.Join(wanted, ", and one with "))}
	case profiles[profile] != nil && profile != wanted[0]:
		findings := change(value, severity, ", but "+wanted[0]+" suits "+workload, wanted[0])
		findings[0].Evidence["recommended"] = wanted
		return findings
	}
	return nil
}

func (c *Config) profileConflicts() (findings []Finding) {
	profile, assumed := c.profile()
	for _, name := range slices.Sorted(maps.Keys(profiles[profile])) {
		own, stated := c.stated(name)
		ofProfile := profiles[profile][name]
		same := strings.EqualFold(own.Value, ofProfile) || name == binSizeKey && binSize(own.Value) == binSize(ofProfile)
		if !stated || own.Stage == Session || assumed && own.Stage != StartUp || ofProfile == unset || same {
			continue
		}
		findings = append(findings, newFinding(warningIf(own.Stage == StartUp && !assumed),
			finding.Evidence{"key": name, "value": own.Value, "profile": profile, "profile_value": ofProfile},
			fmt.Sprintf("%s is given as %s, but the profile %s sets %s and has been seen to win at start-up", name, own.Value, profile, ofProfile),
			"Choose a profile that agrees, or set the key with spark.conf.set once the session runs"))
	}
	return findings
}

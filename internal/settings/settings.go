// Package settings works out what a Spark session's configuration comes to on Fabric, and checks it. It does no I/O.
package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/finding"
)

// Check is one diagnosis of a session's configuration.
type Check = finding.Check[*Config, Finding]

// Checks lists every check, in the order in which their changes are best made.
var Checks = []*Check{
	retiredKeys, misspeltKeys, invalidValues, resourceProfile, vOrder, optimizedWrite, autoCompaction, adaptiveFileSize,
	fileLevelTargets, adaptiveExecution, nativeEngine, autotune, maxRecordsPerFile, optimizeFileSize, retentionCheck,
	poolSizing, tableConflicts, sessionStart,
}

// Finding is what a check found.
type Finding struct {
	finding.Finding
	// edits would clear it. A nil value removes its key.
	edits map[string]*string
}

func advice(severity finding.Severity, evidence finding.Evidence, message, remedy string) Finding {
	return Finding{Finding: finding.Finding{Severity: severity, Message: message, Evidence: evidence, Remedy: remedy}}
}

// about gives a finding on one value. The consequence continues the sentence that states the value.
func about(value Value, severity finding.Severity, consequence, remedy string) Finding {
	return advice(severity, finding.Evidence{"key": value.Key, "value": value.Value, "source": value.Source}, value.describe()+consequence, remedy)
}

// change gives a finding that another value would clear.
func change(value Value, severity finding.Severity, consequence, wanted string) []Finding {
	found := about(value, severity, consequence, fmt.Sprintf("Set %s to %s", value.Key, wanted))
	found.edits = map[string]*string{value.Key: &wanted}
	return []Finding{found}
}

// removal gives a finding that removing the key would clear.
func removal(value Value, severity finding.Severity, consequence string) []Finding {
	found := about(value, severity, consequence, "Remove "+value.Key)
	found.edits = map[string]*string{value.Key: nil}
	return []Finding{found}
}

func warningIf(condition bool) finding.Severity {
	if condition {
		return finding.Warning
	}
	return finding.Info
}

func (c *Config) findings() []Finding {
	findings := []Finding{}
	for _, check := range Checks {
		for _, found := range check.Run(c) {
			found.Check = check.Name
			findings = append(findings, found)
		}
	}
	return findings
}

// Diagnose runs every check and gives the findings, worst first.
func Diagnose(config *Config) []finding.Finding {
	findings := []finding.Finding{}
	for _, found := range config.findings() {
		findings = append(findings, found.Finding)
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

// Notes say what was assumed, and what cannot be seen.
func (c *Config) Notes() (notes []string) {
	if len(c.unread) > 0 {
		notes = append(notes, "Named with no plain value, such as a variable or a sum, and so left out there: "+strings.Join(c.unread, ", ")+".")
	}
	if c.Logged {
		notes = append(notes, "An event log leaves out defaults, so a key that is absent from it is unknown.")
	}
	if _, assumed := c.profile(); assumed {
		notes = append(notes, "No resource profile is given, so "+WriteHeavy+", the default of new Fabric workspaces, is assumed.")
	}
	if c.runtime() == 0 && !c.Logged {
		notes = append(notes, "The runtime is unknown, and some defaults depend on it: give --runtime.")
	}
	if len(c.Workload.Uses) == 0 {
		notes = append(notes, "The workload is unknown, so no profile is recommended: give --used-for, --tables or an event log.")
	}
	return notes
}

// Change is one to a property. From is nil for a new key, and To for one that goes.
type Change struct {
	Key   string  `json:"key"`
	From  *string `json:"from"`
	To    *string `json:"to"`
	Check string  `json:"check"`
}

// Changes clears the warnings, or else all that the named checks find. It checks again after each step, since a
// new profile or a corrected key settles some findings and raises others.
func Changes(config *Config, checks []string) []Change {
	edited, causes, tried := *config, map[string]string{}, map[string]bool{}
	edited.Properties = map[string]Property{}
	maps.Copy(edited.Properties, config.Properties)
	for progress := true; progress; {
		progress = false
		step := ""
		for _, found := range edited.findings() {
			chosen := slices.Contains(checks, found.Check) || len(checks) == 0 && found.Severity >= finding.Warning
			if !chosen || found.edits == nil || tried[found.Message] || progress && found.Check != step {
				continue
			}
			progress, step, tried[found.Message] = true, found.Check, true
			for name, value := range found.edits {
				if delete(edited.Properties, name); value != nil {
					edited.Set(name, *value, Environment)
				}
				causes[name] = found.Check
			}
		}
	}
	changes := []Change{}
	for _, name := range slices.Sorted(maps.Keys(causes)) {
		before, was := config.Properties[name]
		after, is := edited.Properties[name]
		if change := (Change{Key: name, Check: causes[name]}); was != is || before.Value != after.Value {
			if was {
				change.From = &before.Value
			}
			if is {
				change.To = &after.Value
			}
			changes = append(changes, change)
		}
	}
	return changes
}

// listOf names the first few of some things.
func listOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

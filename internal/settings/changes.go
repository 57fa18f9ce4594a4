package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/finding"
)

// Change is a change to one property. From is nil for a key that is added, and To for one that is removed.
type Change struct {
	Key   string  `json:"key"`
	From  *string `json:"from"`
	To    *string `json:"to"`
	Check string  `json:"check"`
}

// Changes returns the changes that clear every finding of the named checks, or every warning if none is named.
// It checks again after each check's edits, since a new profile or a corrected key clears some findings and raises others.
func Changes(config *Config, checks []string) []Change {
	e := editor{config: *config, selected: checks, causes: map[string]string{}, tried: map[string]bool{}}
	e.config.Properties = map[string]Property{}
	maps.Copy(e.config.Properties, config.Properties)
	for edited := true; edited; {
		edited = e.clearNextCheck()
	}

	changes := []Change{}
	for _, name := range slices.Sorted(maps.Keys(e.causes)) {
		before, wasSet := config.Properties[name]
		after, isSet := e.config.Properties[name]
		if wasSet == isSet && before.Value == after.Value {
			continue
		}
		change := Change{Key: name, Check: e.causes[name]}
		if wasSet {
			change.From = &before.Value
		}
		if isSet {
			change.To = &after.Value
		}
		changes = append(changes, change)
	}
	return changes
}

// editor applies the edits of findings to a copy of a configuration.
type editor struct {
	config Config
	// selected holds the names of the checks that the user chose.
	selected []string
	// causes has, for each edited key, the last check that edited it.
	causes map[string]string
	// tried holds the edits that were made. None is made twice, so that two checks cannot undo each other for ever.
	tried map[string]bool
}

// clearNextCheck applies the edits of the first check that has new ones, and reports whether there was such a check.
func (e *editor) clearNextCheck() (edited bool) {
	for _, check := range Checks {
		for _, found := range check.Run(&e.config) {
			wanted := slices.Contains(e.selected, check.Name) || len(e.selected) == 0 && found.Severity >= finding.Warning
			id := e.identify(check, found.edits)
			if !wanted || found.edits == nil || e.tried[id] {
				continue
			}
			e.tried[id] = true
			e.apply(check, found.edits)
			edited = true
		}
		if edited {
			return true
		}
	}
	return false
}

// identify returns a text that is equal only for the same check making the same edits to the same values.
func (e *editor) identify(check *Check, edits map[string]*string) string {
	parts := []string{check.Name}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		parts = append(parts, fmt.Sprintf("%q %q", name, e.config.Properties[name].Value))
		if value := edits[name]; value != nil {
			parts = append(parts, fmt.Sprintf("to %q", *value))
		}
	}
	return strings.Join(parts, " ")
}

func (e *editor) apply(check *Check, edits map[string]*string) {
	for name, value := range edits {
		delete(e.config.Properties, name)
		if value != nil {
			e.config.Set(name, *value, Environment)
		}
		e.causes[name] = check.Name
	}
}

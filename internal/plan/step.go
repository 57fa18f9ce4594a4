package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/units"
)

// Step is one action on one table.
type Step struct {
	Table    string         `json:"table"`
	Location string         `json:"location"`
	Action   finding.Action `json:"action"`
	Engine   finding.Engine `json:"engine"`
	// Reason joins the messages of the Checks that ask for the step.
	Reason string   `json:"reason"`
	Checks []string `json:"checks"`
	// Files and Bytes are what a rewrite reads, or a vacuum or a log clean-up deletes. A checkpoint counts commits.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// ExpectedFiles estimates the files that a rewrite leaves in their place.
	ExpectedFiles int64 `json:"expected_files"`
	// EstimatedSeconds is nil for an engine whose speed is unknown.
	EstimatedSeconds *float64 `json:"estimated_seconds"`
	// EstimatedReloadBytes is how much of the table a Direct Lake model would have to load again.
	EstimatedReloadBytes int64             `json:"estimated_reload_bytes"`
	Properties           map[string]string `json:"properties,omitempty"`
	// WhyNotLocal is the reason for the Engine, unless that is the local one.
	WhyNotLocal string `json:"why_not_local,omitempty"`
	// Held says why the step will not run for now.
	Held string `json:"held,omitempty"`
	// Skipping is how well filters skip files before a rewrite, if the table has an order or filter columns.
	Skipping *layout.Skipping `json:"skipping,omitempty"`
	// Deferred is left for a later run, and is not part of Files and Bytes.
	Deferred *Deferral `json:"deferred,omitempty"`
	Handover

	// Refused is set if WhyNotLocal is about the table as a whole.
	Refused bool `json:"-"`
	Lite    bool `json:"-"`
	VOrder  bool `json:"-"`
	// Partitions holds the keys of the partitions that the findings name. Nil stands for the whole table.
	Partitions map[string]bool `json:"-"`

	except map[string]bool
	// work divides a local rewrite among its partitions.
	work    []partitionWork
	benefit float64
}

// Deferral is the files that a rewrite leaves for later.
type Deferral struct {
	layout.Tally
	Reason string `json:"reason"`
}

func (d *Deferral) String() string {
	return units.Count(d.Files, "file") + " (" + units.Size(d.Bytes) + ") deferred: " + d.Reason
}

// Rewrites reports whether the step replaces data files.
func (s Step) Rewrites() bool { return s.Action == finding.Optimize || s.Action == finding.Purge }

// Sorts reports whether the step takes files because they are not sorted, and not only because they are small.
func (s Step) Sorts() bool { return slices.Contains(s.Checks, "poor-clustering") }

// Flaws gives those that the step mends. Unless approved is nil, that step must mend them too.
func (s Step) Flaws(approved *Step) []finding.Flaw {
	return slices.DeleteFunc(slices.Clone(finding.Flaws), func(flaw finding.Flaw) bool {
		return !slices.Contains(s.Checks, string(flaw)) || approved != nil && !slices.Contains(approved.Checks, string(flaw))
	})
}

// OnlyMends reports whether flaws are all that the step is for.
func (s Step) OnlyMends() bool { return len(s.Checks) > 0 && len(s.Flaws(nil)) == len(s.Checks) }

// Runs reports whether fix will carry the step out.
func (s Step) Runs() bool {
	return s.Held == "" && (s.Engine == finding.Local || s.Delegated) && !s.Refused
}

// SameWork reports whether two steps of one table stand for each other.
func (s Step) SameWork(other Step) bool {
	return s.Action == other.Action && (s.Engine == other.Engine || !s.Rewrites())
}

// Allow holds the step back if it needs a consent that was not given.
func (s *Step) Allow(allowed []finding.Action) {
	if slices.Contains(finding.NeedConsent, s.Action) && !slices.Contains(allowed, s.Action) {
		s.Held = "needs --allow " + string(s.Action)
	}
}

func (s *Step) covers(partition string) bool {
	return (s.Partitions == nil || s.Partitions[partition]) && !s.except[partition]
}

// absorb takes the larger figures, not their sums, because two findings are often about the same files.
func (s *Step) absorb(other Step) {
	s.Reason += "; " + other.Reason
	if !slices.Contains(s.Checks, other.Checks[0]) {
		s.Checks = append(s.Checks, other.Checks...)
	}
	s.Files, s.Bytes = max(s.Files, other.Files), max(s.Bytes, other.Bytes)
	s.ExpectedFiles = max(s.ExpectedFiles, other.ExpectedFiles)
	s.WhyNotLocal = cmp.Or(s.WhyNotLocal, other.WhyNotLocal)
	s.Refused, s.VOrder, s.Lite = s.Refused || other.Refused, s.VOrder || other.VOrder, s.Lite && other.Lite
	s.benefit += other.benefit
	maps.Copy(s.Properties, other.Properties)
	if s.Partitions == nil || other.Partitions == nil {
		s.Partitions = nil
	} else {
		maps.Copy(s.Partitions, other.Partitions)
	}
}

// Confine narrows a step that rewrites nothing to what was approved, or holds it back if it cannot be narrowed.
func (s *Step) Confine(approved Step) {
	switch s.Action {
	case finding.SetProperties:
		maps.DeleteFunc(s.Properties, func(key, value string) bool { return approved.Properties[key] != value })
		if len(s.Properties) == 0 {
			s.Held = "the approved properties are no longer needed"
		}
	case finding.Vacuum, finding.CleanLog:
		if s.Files > approved.Files || s.Bytes > approved.Bytes {
			s.Held = "it would now delete more than was approved: plan again"
		}
	}
}

// Package plan turns findings into steps. It neither reads nor prints.
package plan

import (
	"cmp"
	"slices"

	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/target"
)

// Step is one action on one table.
type Step struct {
	Table    string         `json:"table"`
	Location string         `json:"location"`
	Action   finding.Action `json:"action"`
	Engine   finding.Engine `json:"engine"`
	Reason   string         `json:"reason"`
	Files    int64          `json:"files"`
	Bytes    int64          `json:"bytes"`
	// ExpectedFiles is an estimate.
	ExpectedFiles int64 `json:"expected_files"`
	// WhyNotLocal is set for a step that laketune cannot run itself.
	WhyNotLocal string `json:"why_not_local,omitempty"`

	Target target.Table    `json:"-"`
	Repair *finding.Repair `json:"-"`
}

// For gives the steps that a table's findings call for, in the order in which they must run.
func For(table target.Table, findings []finding.Finding) []Step {
	var steps []Step
	for _, found := range findings {
		if repair := found.Repair; repair != nil {
			steps = append(steps, Step{
				Table: table.Name, Location: table.Location, Action: repair.Action, Engine: repair.Engine,
				Reason: found.Message, Files: repair.Files, Bytes: repair.Bytes, ExpectedFiles: repair.Outputs,
				WhyNotLocal: repair.WhyNotLocal, Target: table, Repair: repair,
			})
		}
	}
	return steps
}

// Rank joins the steps of several tables. The table that would lose the most files comes first.
func Rank(tables [][]Step) []Step {
	slices.SortStableFunc(tables, func(a, b []Step) int { return cmp.Compare(filesSaved(b), filesSaved(a)) })
	return append([]Step{}, slices.Concat(tables...)...)
}

func filesSaved(steps []Step) (files int64) {
	for _, step := range steps {
		if step.Engine == finding.Local {
			files += step.Files - step.ExpectedFiles
		}
	}
	return files
}

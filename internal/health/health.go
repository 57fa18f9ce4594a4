// Package health holds the checks of a table, one in each file. A check neither reads nor prints.
package health

import (
	"cmp"
	"slices"

	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
)

// Check is one diagnosis.
type Check struct {
	Name string
	// Summary says in a line what the check finds.
	Summary string
	// Explanation says why that matters, what the thresholds are and where they come from.
	Explanation string
	// Run gives the findings, whose Check field it need not fill.
	Run func(*facts.Table) []finding.Finding
}

// Checks lists every check.
var Checks = []*Check{
	smallFiles,
}

// Diagnose runs every check and gives the findings, worst first.
func Diagnose(table *facts.Table) []finding.Finding {
	findings := []finding.Finding{}
	for _, check := range Checks {
		for _, found := range check.Run(table) {
			found.Check = check.Name
			findings = append(findings, found)
		}
	}
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

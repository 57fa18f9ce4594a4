package run

import "github.com/laketune/laketune/internal/plan"

// PlanResult is what a fix would do.
type PlanResult struct {
	Steps []plan.Step `json:"steps"`
	// TablesChecked includes the tables in Errors, which could not be read.
	TablesChecked int          `json:"tables_checked"`
	Errors        []TableError `json:"errors"`
}

// Plan gives the steps that the findings call for.
func (c CheckResult) Plan() PlanResult {
	var steps [][]plan.Step
	for _, table := range c.Tables {
		steps = append(steps, plan.For(table.target, table.Findings))
	}
	return PlanResult{Steps: plan.Rank(steps), TablesChecked: len(c.Tables), Errors: c.Errors()}
}

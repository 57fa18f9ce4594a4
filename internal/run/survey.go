package run

import (
	"cmp"
	"slices"

	"github.com/laketune/laketune/internal/policy"
)

// Survey gives what a first policy file should know of the tables that could be read. It has no targets yet.
func (c CheckResult) Survey(named policy.Choices) policy.Survey {
	survey, skus := policy.Survey{Choices: named}, map[policy.SKU]bool{}
	for _, table := range c.Tables {
		if table.Error != nil {
			continue
		}
		found := policy.SurveyedTable{Name: table.Name, Files: *table.Files, Bytes: *table.Bytes, DirectLake: table.Profile.Choices.ConsumerFound}
		if order := table.Profile.Order; order != nil && !order.Liquid {
			found.ZOrder = order.Names()
		}
		survey.Tables, survey.Choices.SKU = append(survey.Tables, found), table.Profile.Choices.SKU
		skus[survey.Choices.SKU] = true
	}
	if len(skus) > 1 {
		survey.Choices.SKU = ""
	}
	slices.SortFunc(survey.Tables, func(a, b policy.SurveyedTable) int { return cmp.Compare(a.Name, b.Name) })
	return survey
}

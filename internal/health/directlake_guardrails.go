package health

import (
	"fmt"
	"math"
	"strings"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/units"
)

const (
	nearGuardrail = 0.8
	nearDays      = 30
)

var directLakeGuardrails = &Check{
	Name:    "directlake-guardrails",
	Summary: "Files, row groups or rows near or past what Direct Lake accepts",
	Explanation: fmt.Sprintf(`One table past a limit makes its whole semantic model fall back to DirectQuery, or fail to
refresh. Microsoft's limits depend on the capacity, which --sku names:

%s

Past a limit is critical. From %s of it, or within %d days of it, is a warning. The days left follow from the growth
over the recent commits of the last 30 days, if writes still recur; rows are taken to grow as appended bytes do.

Without --sku the table is held to the lowest limits, a step less severely, and is critical only past the highest. With
--sku but no consumer, findings are for information.`, guardrailTable(), units.Percent(nearGuardrail), nearDays),
	Run: func(table *facts.Table) (findings []finding.Finding) {
		consumer := table.Choices.Consumer
		if consumer != policy.DirectLake && (consumer != "" || table.Choices.SKU == "") {
			return nil
		}
		for _, measure := range guardedMeasures(table) {
			if found, near := measure.judge(table); near {
				findings = append(findings, found)
			}
		}
		return findings
	},
}

func guardrailTable() string {
	text := "| Capacity | Files | Row groups | Rows |\n|---|---|---|---|"
	for _, tier := range policy.Tiers {
		names := strings.ReplaceAll(strings.Trim(fmt.Sprint(tier.SKUs), "[]"), " ", ", ")
		text += fmt.Sprintf("\n| %s | %s | %s | %s |", names, units.Number(tier.Files), units.Number(tier.RowGroups), units.Number(tier.Rows))
	}
	return text
}

// guarded is one of the quantities that Direct Lake limits.
type guarded struct {
	noun      string
	value     int64
	perDay    float64
	estimated bool
	limitIn   func(policy.Guardrails) int64
	remedy    func(*facts.Table) (string, *action.Repair)
}

func guardedMeasures(table *facts.Table) []guarded {
	rows, rowsEstimated := table.Deletions.PhysicalRows, table.Rows == nil
	if rowsEstimated {
		rows = max(rows, int64(table.Footers.Rows))
	}
	growth := &table.History
	measures := []guarded{
		{"file", table.Files, growth.FilesPerDay, false, func(g policy.Guardrails) int64 { return g.Files }, fewerFiles},
		{
			"row", rows, growth.AppendedBytesPerDay * share(rows, table.Bytes), rowsEstimated,
			func(g policy.Guardrails) int64 { return g.Rows }, fewerRows,
		},
	}
	if extra := int64(math.Round(table.Footers.ExtraRowGroups)); extra > 0 { // Otherwise the files say it all.
		measures = append(measures, guarded{
			"row group", table.Files + extra, growth.FilesPerDay, table.Footers.Sampled,
			func(g policy.Guardrails) int64 { return g.RowGroups }, fewerRowGroups,
		})
	}
	return measures
}

func (g guarded) judge(table *facts.Table) (found finding.Finding, near bool) {
	capacity := string(table.Choices.SKU)
	limits, known := table.Choices.SKU.Guardrails()
	if highest := policy.Tiers[len(policy.Tiers)-1].Guardrails; !known && g.value > g.limitIn(highest) {
		limits, capacity, known = highest, "the largest capacities", true
	} else if !known {
		limits, capacity = policy.Tiers[0].Guardrails, "the smallest capacities"
	}
	limit := g.limitIn(limits)
	found = finding.Finding{
		Severity: finding.Warning,
		Message: fmt.Sprintf("%s%s against Direct Lake's limit of %s on %s", about(g.estimated), units.Count(g.value, g.noun),
			units.Number(limit), capacity),
		Evidence: finding.Evidence{
			"measure": strings.ReplaceAll(g.noun, " ", "_") + "s", "value": g.value, "limit": limit, "per_day": g.perDay,
			"days_left": nil, "estimated": g.estimated,
		},
	}
	near = share(g.value, limit) >= nearGuardrail
	if g.value > limit {
		found.Severity = finding.Critical
	} else if g.perDay > 0 {
		days := math.Floor(float64(limit-g.value) / g.perDay)
		found.Message += fmt.Sprintf("; about %s left at the present growth", units.Count(int64(days), "day"))
		found.Evidence["days_left"], near = days, near || days <= nearDays
	}
	if !known {
		found.Severity--
	}
	if found.Remedy, found.Repair = g.remedy(table); table.Choices.Consumer == "" {
		found.Severity, found.Repair = finding.Info, nil
	}
	return found, near
}

// fewerFiles asks for the merges that small-files thinks too slight, since here every file counts.
func fewerFiles(table *facts.Table) (string, *action.Repair) {
	if table.Owner != "" {
		return table.Owner.Advice(), nil
	}
	var merge layout.Merge
	partitions := map[string]bool{}
	for key, small := range table.Stragglers {
		merge.Add(small)
		merge.Outputs += layout.Outputs(small.Bytes, table.TargetSize)
		partitions[key] = true
	}
	switch {
	case merge.Files > 0:
		repair := compaction(table, layout.Plain, merge, partitions)
		return rewriteRemedy(table, repair), repair
	case len(table.Fragmentation) > 0:
		return rewriteRemedy(table, compaction(table, table.Fragmentation[0].Class, merge, nil)), nil
	}
	return "Write larger files into fewer partitions, or move to a larger capacity", nil
}

func fewerRowGroups(table *facts.Table) (string, *action.Repair) {
	if table.Owner != "" || len(table.Fragmentation) > 0 && float64(table.Files) > table.Footers.ExtraRowGroups {
		remedy, _ := fewerFiles(table)
		return remedy, nil
	}
	return largerRowGroups(table), nil
}

func fewerRows(*facts.Table) (string, *action.Repair) {
	return "Serve fewer rows, by archiving or aggregating old ones, or move to a larger capacity", nil
}

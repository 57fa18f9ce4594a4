package run

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/optimize"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// restate gives the first files other statistics, and counts them.
func (p *plane) restate(files int, stats string) int64 {
	transaction := delta.Transaction{Operation: "COMPUTE STATS", Adds: p.Live()[:files]}
	for _, file := range transaction.Adds {
		file.Stats = stats
	}
	_, err := p.Latest().Commit(p.t.Context(), transaction)
	dt.Must(p.t, err)
	return int64(files)
}

func TestFixMendsFlawedFilesAndNoOthers(t *testing.T) {
	bounded := func(low, high int) string {
		return fmt.Sprintf(`{"numRecords":%d,"minValues":{"x":%d},"maxValues":{"x":%d}}`, planeRows, low, high)
	}
	for name, test := range map[string]struct {
		check string
		deep  bool
		spoil func(*plane) (files int64)
	}{
		"no statistics":     {"missing-stats", false, func(p *plane) int64 { return p.restate(12, "") }},
		"impossible bounds": {"invalid-stats", false, func(p *plane) int64 { return p.restate(1, bounded(2, 1)) }},
		"untrue bounds":     {"invalid-stats", true, func(p *plane) int64 { return p.restate(2, bounded(1, 2)) }},
		"thin row groups": {"small-row-groups", true, func(p *plane) int64 {
			flawed := map[string]bool{}
			for _, file := range p.Live()[:6] {
				flawed[file.Path] = true
			}
			return p.optimize(optimize.Options{Flawed: flawed, Choices: policy.Choices{RowGroupRows: 500}}).FilesAdded
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p, runner := newPlane(t), Runner{Budget: memory.Of(memory.Default)}
			p.add(14, planeRows)
			spoiled := test.spoil(p)
			options := CheckOptions{Choices: ForAll(policy.Choices{TargetSize: planeTarget}), Deep: test.deep}
			fix := func() (checked CheckResult, steps []FixedStep) {
				checked = runner.Check(t.Context(), []target.Table{p.target}, options)
				return checked, runner.Fix(t.Context(), runner.Plan(t.Context(), checked, test.deep, PlanOptions{}), FixOptions{}).Steps
			}
			_, steps := fix()
			if len(steps) != 1 {
				t.Fatalf("the steps are %+v", steps)
			}
			dt.Equal(t, "step", fmt.Sprint(strings.Join(steps[0].Checks, ","), " ", steps[0].Status, " ", steps[0].Files), fmt.Sprint(test.check, " done ", spoiled))
			checked, steps := fix()
			if len(steps) > 0 || slices.ContainsFunc(checked.Tables[0].Findings, func(found finding.Finding) bool { return found.Severity > finding.Info }) {
				t.Errorf("after the fix there are %+v and %+v", steps, checked.Tables[0].Findings)
			}
			dt.Equal(t, "rows", *checked.Tables[0].Rows, 14*planeRows)
		})
	}
}

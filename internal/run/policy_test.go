package run

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
)

func TestAPatternMeansTheSameHoweverItsTableIsNamed(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "tmp_1")
	lake := filepath.Join(folder, "lake")
	deltatest.Must(t, os.MkdirAll(filepath.Join(lake, "gold", "sales"), 0o777))
	ways := []string{filepath.Join(lake, "gold", "sales")}
	if link := filepath.Join(folder, "link"); os.Symlink(ways[0], link) == nil {
		ways = append(ways, link)
	}
	for pattern, want := range map[string]bool{
		"sales": true, "GOLD": true, "gold.sales": true, "g*/s?les": true, "lake/gold": true, "lake.gold.sales": true, "./lake/gold/": true,
		"lake": false, "tmp_*": false, "tmp_1/*": false, "sale": false, "silver.sales": false, "other/gold": false,
	} {
		name := filepath.Join(folder, policy.FileName)
		deltatest.Must(t, os.WriteFile(name, []byte("targets: lake\nexclude: '"+pattern+"'"), 0o666))
		loaded, err := LoadPolicy(name, target.Options{})
		deltatest.Must(t, err)
		for _, way := range ways {
			table, err := target.Options{}.One(way)
			deltatest.Must(t, err)
			deltatest.Equal(t, pattern+" for "+way, loaded.For(table).Excluded, want)
		}
	}
}

func TestThePolicysRetentionOnlyLengthens(t *testing.T) {
	const day = 24 * time.Hour
	for _, test := range []struct {
		own      string
		policy   time.Duration
		wantLeft int
	}{{"7 days", 14 * day, 1}, {"7 days", 21 * day, 151}, {"21 days", 7 * day, 151}} {
		p := newPatient(t, tabletest.Spec{Files: 151, Rows: 1, Properties: map[string]string{"delta.deletedFileRetentionDuration": "interval " + test.own}})
		p.expire(150) // Twenty days ago.
		approvedBefore := p.plan(allowingAll).Saved
		p.Policy.Defaults = policy.Rule{Choices: policy.Choices{Retention: test.policy}, Allow: []string{action.VacuumKind.Name}}
		p.Fix(t.Context(), p.Approved(approvedBefore, PlanOptions{}), FixOptions{})
		deltatest.Equal(t, "files after a saved plan", p.dataFiles(), test.wantLeft)
		deltatest.Equal(t, "steps", len(p.plan(PlanOptions{}).Steps), 0)
		_, err := p.Apply(t.Context(), p.table, ApplyOptions{}, action.Vacuum{})
		deltatest.Must(t, err)
		deltatest.Equal(t, "files after a vacuum", p.dataFiles(), test.wantLeft)
	}
}

func TestASavedPlanKeepsItsRetentionAndOrder(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	want := policy.Choices{Retention: 900 * time.Hour, ZOrder: "id"}
	p.Policy.Defaults.Choices = want
	deltatest.Equal(t, "choices", p.approve(PlanOptions{}).Saved.Tables[0].Choices, want)
}

// windowFrom gives a daily window that opens and closes so long from now.
func windowFrom(opens, closes time.Duration) []policy.Window {
	clock := func(offset time.Duration) time.Duration {
		at := time.Now().UTC().Add(offset)
		return at.Sub(at.Truncate(24 * time.Hour))
	}
	return []policy.Window{{Days: [7]bool{true, true, true, true, true, true, true}, From: clock(opens), To: clock(closes)}}
}

func TestAPlanDoesNotRunOnceItsWindowHasClosed(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	planned := p.plan(PlanOptions{})
	p.Policy.Windows = windowFrom(-2*time.Hour, -time.Hour)
	p.fix(planned, "optimize skipped the next maintenance window opens")
	deltatest.Equal(t, "version", p.snapshot().Version, 1)
	p.Policy.Windows = windowFrom(-time.Hour, time.Hour)
	p.fix(planned, "optimize done")
}

func TestARewriteStopsWhenItsWindowCloses(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 12})
	planned := p.plan(PlanOptions{})
	p.Policy.Windows = windowFrom(-time.Hour, 300*time.Millisecond)
	closes, _ := p.Policy.InWindow(time.Now())
	p.Progress = func(string, int64) (func(int64), func()) { // The rewrite's start takes longer than the window.
		late, cancel := context.WithDeadline(t.Context(), closes.Add(100*time.Millisecond))
		defer cancel()
		<-late.Done()
		return func(int64) {}, func() {}
	}
	p.fix(planned, "optimize skipped the ")
	deltatest.Equal(t, "version", p.snapshot().Version, 1)
}

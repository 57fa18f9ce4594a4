package run

import (
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/tabletest"
)

func TestEveryHeldStepHasACode(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 20, AgeMinutes: 25 * minutesPerDay})
	p.expire(8)
	codes := func() (codes []action.HoldCode) {
		for _, step := range p.plan(PlanOptions{}).Steps {
			deltatest.Equal(t, "has a text", step.Held != "", step.IsHeld())
			codes = append(codes, step.HeldCode)
		}
		return codes
	}
	deltatest.Equal(t, "codes", codes(), []action.HoldCode{"", action.NeedsConsent})
	p.Policy.Windows = windowFrom(-2*time.Hour, -time.Hour)
	deltatest.Equal(t, "outside a window", codes(), []action.HoldCode{action.OutsideWindow, action.NeedsConsent})
	p.Policy.Defaults.Deny = []string{"optimize", "vacuum"}
	deltatest.Equal(t, "denied", codes(), []action.HoldCode{action.Denied, action.Denied})
}

func TestANamedActionNeedsNoConsentButObeysThePolicy(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 6, AgeMinutes: 25 * minutesPerDay})
	p.expire(2)
	vacuum := func(options ApplyOptions) error {
		_, err := p.Apply(t.Context(), p.table, options, action.Checkpoint{}, action.Vacuum{})
		return err
	}
	p.Policy.Defaults.Deny = []string{"vacuum"}
	deltatest.Fails(t, vacuum(ApplyOptions{}), "denies vacuum")
	deltatest.Equal(t, "the checkpoint before it was written", p.snapshot().Segment.Checkpoint != nil, false)

	p.Policy.Defaults.Deny = nil
	p.Policy.Windows = windowFrom(-2*time.Hour, -time.Hour)
	deltatest.Fails(t, vacuum(ApplyOptions{}), "--ignore-windows")
	deltatest.Must(t, vacuum(ApplyOptions{DryRun: true}))
	deltatest.Equal(t, "files after a dry run", p.dataFiles(), 6)
	deltatest.Equal(t, "a dry run wrote a checkpoint", p.snapshot().Segment.Checkpoint != nil, false)

	p.Policy.Windows = nil
	p.Policy.Budget.Time = time.Nanosecond
	deltatest.Must(t, vacuum(ApplyOptions{}))
	deltatest.Equal(t, "files", p.dataFiles(), 4)
}

func TestAFixKeepsTheWayBackFromAMissedConflict(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 6, AgeMinutes: 25 * minutesPerDay})
	table := deltatest.Open(t, p.table.Location)
	stale := table.Live()[0].Path
	p.expire(6)
	table.WriteCommit(3, deltatest.Remove(stale, 0), deltatest.Add("again"))
	table.Write("again", "rows again")
	result := p.fix(p.plan(allowingAll), "vacuum skipped another writer has duplicated rows")
	deltatest.Equal(t, "data files", p.dataFiles(), 6)
	deltatest.Equal(t, "the finding is named", strings.Contains(strings.Join(result.Notes, " "), "missed-conflict"), true)
}

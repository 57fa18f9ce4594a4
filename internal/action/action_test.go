package action

import (
	"fmt"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/facts"
)

// propertiesWork prepares a change of properties that a check asked for.
func propertiesWork(t *testing.T, present, wanted map[string]string, writes facts.Cadence, approved *Estimate) Work {
	session := &Session{
		Profile:  &facts.Profile{Writes: facts.Writes{All: writes}},
		snapshot: &delta.Snapshot{Metadata: delta.Metadata{Configuration: present}},
	}
	work, err := SetProperties{Set: wanted}.Prepare(t.Context(), session, Terms{Approved: approved})
	deltatest.Must(t, err)
	return work
}

func TestRetentionIsNeverShortened(t *testing.T) {
	const files, log = "delta.deletedFileRetentionDuration", "delta.logRetentionDuration"
	for _, c := range []struct {
		presentKey, present, key, wanted string
		kept                             bool
	}{
		{files, "interval 1 hours", files, "interval 7 days", true},
		{files, "interval 2 weeks", files, "interval 7 days", false},
		{files, "for ever", files, "interval 7 days", false},
		{"other", "", files, "interval 6 days", false},
		{"other", "", log, "interval 29 days", false},
		{"other", "", log, "interval 31 days", true},
		{files, "for ever", "delta.autoOptimize.autoCompact", "true", true},
	} {
		work := propertiesWork(t, map[string]string{c.presentKey: c.present}, map[string]string{c.key: c.wanted}, facts.Cadence{}, nil)
		deltatest.Equal(t, fmt.Sprint(c), !work.Idle, c.kept)
	}
}

func TestPropertiesWaitOnlyForAFrequentWriter(t *testing.T) {
	for cadence, runs := range map[facts.Cadence]bool{
		{Active: true, IntervalSeconds: new(1800.0)}: false,
		{Active: true, IntervalSeconds: new(1801.0)}: true,
		{IntervalSeconds: new(60.0)}:                 true,
	} {
		work := propertiesWork(t, nil, map[string]string{"a": "1"}, cadence, nil)
		deltatest.Equal(t, fmt.Sprint(cadence.Active, *cadence.IntervalSeconds), !work.IsHeld(), runs)
	}
}

func TestWorkDoesNoMoreThanWasApproved(t *testing.T) {
	approved := &Estimate{Properties: map[string]string{"same": "1", "changed": "1", "gone": "1"}}
	set := propertiesWork(t, nil, map[string]string{"same": "1", "changed": "2", "new": "3"}, facts.Cadence{}, approved)
	deltatest.Equal(t, "properties", set.Properties, map[string]string{"same": "1"})
	for files, want := range map[int64]HoldCode{4: "", 5: "", 6: NotApproved} {
		deltatest.Equal(t, fmt.Sprint("a vacuum of ", files), deletionWork(files, 0, &Session{}, Terms{Approved: &Estimate{Files: 5}}).HeldCode, want)
	}
}

package health

import (
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/target"
)

func TestPublicTablesRaiseNoFalseAlarm(t *testing.T) {
	var accused []string
	for _, entry := range deltatest.Corpus(t) {
		if entry.Status != "valid" {
			continue
		}
		table := target.Table{Table: deltatest.Open(t, entry.Path).Table}
		known, err := facts.Gather(t.Context(), table, facts.Options{Deep: !entry.LogOnly})
		if err != nil {
			t.Errorf("%s: %v", entry.ID, err)
			continue
		}
		for _, found := range Diagnose(known) {
			if slices.Contains([]string{invalidStats.Name, missingFiles.Name, missedConflict.Name, pathMismatch.Name}, found.Check) {
				accused = append(accused, entry.ID+" "+found.Check)
			}
		}
	}
	// That table's log gives a column's maximum as its minimum too, as pyarrow confirms.
	deltatest.Equal(t, "tables", accused, []string{"delta-rs/issue_1374 invalid-stats"})
}

package health

import (
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

func TestStatisticsAreSampledFromLiveFiles(t *testing.T) {
	table := newTable(t).with(files{count: 1100, size: mib})
	known := table.gather()
	deltatest.Equal(t, "notes", known.Notes, []string{"Column statistics were examined for 1,025 of 1,100 files; --deep examines all."})

	table.replace(day, "DELETE", "", 0, 1100).with(files{count: 1, size: mib, stats: `{"numRecords":1,"nullCount":{"id":2}}`})
	for range 2 {
		table.expect(invalidStats, "critical")
		deltatest.Equal(t, "notes", strings.Join(table.gather().Notes, ""), "")
		table.checkpoint()
	}
}

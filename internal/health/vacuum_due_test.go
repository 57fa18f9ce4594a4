package health

import (
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

func TestVacuumDueTrustsTheStoresTime(t *testing.T) {
	table := newTable(t).with(files{count: 1, size: 1000}).discard(8*day, 1, 100)
	table.Write("f0.parquet", "")
	table.expect(vacuumDue, "info")
	table.Age(0, deltatest.LogName(table.versions-1, "json"))
	table.expect(vacuumDue, "")
	table.deep().expect(vacuumDue, "")
}

func TestVacuumDueLeavesOutWhatAVacuumKeeps(t *testing.T) {
	table := newTable(t).with(files{count: 1, size: 1000}).discard(8*day, 3, 100)
	table.Write("f0.parquet", "")
	table.Write("_symlink_format_manifest/manifest", "s3://bucket/t/old1.parquet\n")
	for range 2 {
		found := table.expect(vacuumDue, "info", "200 B in 2 files")
		deltatest.Equal[any](t, "kept", found.Evidence["kept_bytes"], int64(100))
		table = table.deep()
	}
}

package health

import (
	"fmt"
	"math"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/policy"
)

func spanning(count int, size int64, from, to any, fields string) files {
	stats := fmt.Sprintf(`{"numRecords":1000,"minValues":{"id":%s},"maxValues":{"id":%s}}`, deltatest.JSON(from), deltatest.JSON(to))
	return files{count: count, size: size, stats: stats, fields: fields}
}

// tiles are 32 files of the target size that do not overlap. Their widths grow, as those of skewed values do.
func tiles(fields string) (all []files) {
	for i := range 32 {
		all = append(all, spanning(1, 128*mib, i*i*i, (i+1)*(i+1)*(i+1)-1, fields))
	}
	return all
}

func sortedBy(run string) string {
	return `"tags":{"LAKETUNE_SORTED_BY":"[[\"id\"]]","LAKETUNE_SORT_RUN":"` + run + `"}`
}

func TestPoorClustering(t *testing.T) {
	byID := policy.Choices{FilterColumns: "absent, ID"}
	wide := func(count int, fields string) files { return spanning(count, 128*mib, 0, 32*32*32, fields) }

	newTable(t).with(wide(32, "")).expect(poorClustering, "")
	newTable(t).chosen(byID).with(tiles("")...).expect(poorClustering, "")
	newTable(t).chosen(byID).with(wide(2, "")).expect(poorClustering, "")
	newTable(t).chosen(byID).with(spanning(32, 128*mib, 7, 7, "")).expect(poorClustering, "")
	found := newTable(t).chosen(byID).with(wide(32, "")).expect(poorClustering, "warning", "100% of the bytes, against 3%", "--zorder id")
	deltatest.Equal(t, "files to sort", found.Repair.Files, 32)
	found = newTable(t).chosen(byID).with(spanning(32, mib, 0, 9999, "")).expect(poorClustering, "info")
	deltatest.Equal(t, "a repair of small files", found.Repair, nil)

	newTable(t).with(tiles(sortedBy("a"))...).with(wide(1, "")).expect(poorClustering, "")
	found = newTable(t).with(tiles(sortedBy("a"))...).with(wide(2, "")).expect(poorClustering, "warning")
	deltatest.Equal(t, "files to sort", found.Repair.Files, 2)
	if depth := found.Evidence["overlap_depth"].(float64); math.Abs(depth-3) > 0.05 {
		t.Errorf("two files over one layer have the depth %v", depth)
	}
	found = newTable(t).with(tiles(sortedBy("a"))...).with(wide(2, sortedBy("b"))).expect(poorClustering, "warning", "--zorder id --full")
	deltatest.Equal(t, "a repair that sorts everything again", found.Repair, nil)

	f := newTable(t)
	f.commit(day, "OPTIMIZE", `"operationParameters":{"zOrderBy":"[\"id\"]"},`, f.adds(tiles("")...)...).expect(poorClustering, "")
	deltatest.Equal(t, "files to sort", f.with(wide(2, "")).expect(poorClustering, "warning").Repair.Files, 2)
}

func TestAConstantOrNullColumnHidesNoOverlap(t *testing.T) {
	schema := deltatest.Struct(deltatest.Column("id", "long"), deltatest.Column("same", "long"), deltatest.Column("none", "long"))
	stats := `{"numRecords":9,"minValues":{"id":0,"same":1},"maxValues":{"id":9999,"same":1},"nullCount":{"none":9}}`
	newTable(t).defined(deltatest.Legacy, deltatest.MetadataOf(schema, nil)).chosen(policy.Choices{FilterColumns: "same,id,none"}).
		with(files{count: 8, size: 128 * mib, stats: stats}).expect(poorClustering, "warning", "one value of id")
}

func TestOverlapOfStringsAndDates(t *testing.T) {
	for kind, spell := range map[string]string{"string": "customer-0000%02d", "date": "20%02d-01-01", "timestamp": "2026-01-01T00:%02d:00.000+01:00"} {
		f := newTable(t).defined(deltatest.Legacy, deltatest.MetadataOf(deltatest.Struct(deltatest.Column("id", kind)), nil))
		for i := range 20 {
			f.with(spanning(4, mib, fmt.Sprintf(spell, 2*i), fmt.Sprintf(spell, 2*i+1), ""))
		}
		got := f.chosen(policy.Choices{FilterColumns: "id"}).gather().Skipping.Columns[0]
		if got.Depth != 4 || got.PointShare != 0.05 || math.Abs(got.RangeShare-0.1) > 0.005 {
			t.Errorf("%s: %+v", kind, got)
		}
	}
}

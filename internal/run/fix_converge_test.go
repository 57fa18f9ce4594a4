package run

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/optimize"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/target"
)

// mixedTable has files that cannot all be merged: of several calendars, with and without a column that has a default,
// V-Ordered, and so dense that a rewrite would make them larger.
type mixedTable struct {
	*patient
	log    *deltatest.Table
	random *rand.Rand
	adds   []*delta.Add
}

func newMixedTable(t *testing.T, seed uint64) *mixedTable {
	schema := deltatest.Struct(
		deltatest.Column("text", "string"), deltatest.Column("day", "date"), deltatest.Column("n", "long", `"EXISTS_DEFAULT":"42"`))
	log := deltatest.New(t, deltatest.Features("+deletionVectors"), deltatest.MetadataOf(schema, nil))
	table, err := target.Options{}.One(log.Root)
	deltatest.Must(t, err)
	// The budget allows only the smallest pages.
	p := &patient{T: t, Runner: Runner{Budget: memory.Of(256 << 10)}, table: table}
	return &mixedTable{patient: p, log: log, random: rand.New(rand.NewPCG(seed, 0))}
}

func (m *mixedTable) addFile(dense bool, keys map[string]string, lacksDefault bool, deleted uint64) {
	rows, style := pt.Dense(m.random, "text", 30)
	if !dense {
		for _, row := range rows {
			row["text"] = pt.Noise(m.random, 2<<m.random.IntN(10))
		}
	}
	style.KeyValues = keys
	columns := []*parquet.Node{
		{Name: "text", Repetition: parquet.Optional, Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}},
		{Name: "day", Repetition: parquet.Optional, Type: parquet.Int32, Logical: parquet.Logical{Kind: parquet.LogicalDate}},
	}
	if !lacksDefault {
		columns = append(columns, &parquet.Node{Name: "n", Repetition: parquet.Optional, Type: parquet.Int64})
	}
	rows[len(rows)-1]["day"] = pt.Plain(int32(-700_000))
	schema, err := parquet.NewSchema(columns...)
	deltatest.Must(m, err)
	data := pt.Write(m, schema, rows, style)
	add := &delta.Add{
		Path: fmt.Sprintf("%03d.parquet", len(m.adds)), Size: int64(len(data)), Stats: fmt.Sprintf(`{"numRecords":%d}`, len(rows)),
	}
	if deleted > 0 {
		positions := roaring64.New()
		positions.AddRange(0, deleted)
		add.DeletionVector, err = m.log.WriteDeletionVector(m.Context(), positions)
		deltatest.Must(m, err)
	}
	m.log.Write(add.Path, string(data))
	m.adds = append(m.adds, add)
}

func (m *mixedTable) commit() {
	transaction := delta.Transaction{Operation: "WRITE", Adds: m.adds, DataChange: true, Time: time.Now().AddDate(0, 0, -1)}
	_, err := m.log.Latest().Commit(m.Context(), transaction)
	deltatest.Must(m, err)
}

func TestASecondFixCommitsNothingWhereFilesCannotAllBeMerged(t *testing.T) {
	proleptic := map[string]string{"org.apache.spark.version": "3.5.0"}
	rare := []map[string]string{{"org.apache.spark.version": "2.4.0"}, nil, {"com.microsoft.parquet.vorder.enabled": "true"}}
	var details string
	for seed := range uint64(10) {
		m := newMixedTable(t, seed)
		m.choices.TargetSize = 16 * policy.KiB << m.random.IntN(4)
		denseTenths := m.random.IntN(10)
		for range 20 + m.random.IntN(30) {
			keys := pt.Pick(m.random, proleptic, proleptic, proleptic, pt.Pick(m.random, rare...))
			m.addFile(m.random.IntN(10) < denseTenths, keys, m.random.IntN(6) == 0, pt.Pick[uint64](m.random, 0, 0, 0, 0, 1, 2))
		}
		// No other file has this calendar.
		m.addFile(false, map[string]string{"org.apache.spark.legacyDateTime": ""}, false, 0)
		m.commit()
		var versions [2]int64
		for i := range versions {
			for _, step := range m.Fix(t.Context(), m.plan(PlanOptions{}), FixOptions{}).Steps {
				if step.Error != nil {
					t.Fatalf("seed %d: %s: %v", seed, step.Action, step.Error)
				}
				if step.Status == Done && (*step.After.Rows != *step.Before.Rows || step.After.Bytes > step.Before.Bytes*11/10) {
					t.Errorf("seed %d: %+v became %+v", seed, step.Before, step.After)
				}
				details += step.Detail
			}
			versions[i] = m.snapshot().Version
		}
		deltatest.Equal(t, fmt.Sprintf("seed %d: version after the second fix", seed), versions[1], versions[0])
	}
	for _, reason := range []string{"10% larger", "no other small file", "V-Order"} {
		if !strings.Contains(details, reason) {
			t.Errorf("no step left files alone for %q", reason)
		}
	}
}

func TestWhatCallsForGrowth(t *testing.T) {
	first := map[string]bool{"000.parquet": true}
	for name, test := range map[string]struct {
		options optimize.Options
		removed int64
	}{
		"nothing":                 {},
		"a target size":           {options: optimize.Options{Choices: policy.Choices{TargetSize: policy.MiB}}},
		"a flaw that costs time":  {options: optimize.Options{Flawed: first}},
		"a repair of correctness": {optimize.Options{Flawed: first, Incorrect: first}, 1},
		"a purge":                 {optimize.Options{Purge: true}, 2},
		"a row group size":        {optimize.Options{Choices: policy.Choices{RowGroupRows: 1000}}, 2},
		"Direct Lake":             {optimize.Options{Choices: policy.Choices{Consumer: policy.DirectLake}}, 2},
	} {
		m := newMixedTable(t, 1)
		m.addFile(true, nil, false, 1)
		m.addFile(true, nil, false, 1)
		m.commit()
		result, err := optimizeWithin(t.Context(), m.Budget, m.table, test.options)
		deltatest.Must(t, err)
		var leftAlone int64
		for _, left := range result.LeftAlone {
			leftAlone += left.Files
		}
		deltatest.Equal(t, name, [2]int64{result.FilesRemoved, leftAlone}, [2]int64{test.removed, 2 - test.removed})
	}
}

package run

import (
	"math"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/target"
)

func TestFixMendsStatisticsThatOlderDeltaRSMisreadsOnce(t *testing.T) {
	table := dt.New(t, dt.Legacy, dt.MetadataOf(dt.Struct(dt.Column("id", "long"), dt.Column("x", "double")), nil))
	transaction, err := rewrite.Stage(t.Context(), table.Latest(), []rewrite.NewFile{{Rows: [][]any{{1, 1.0}, {2, math.NaN()}}}})
	dt.Must(t, err)
	transaction.Adds[0].Tags = map[string]string{layout.TargetTag: "1"}
	transaction.Adds[0].Stats = `{"numRecords":2,"minValues":{"id":1},"maxValues":{"id":2},"nullCount":{"id":0,"x":0}}`
	_, err = table.Latest().Commit(t.Context(), transaction)
	dt.Must(t, err)

	runner := Runner{Budget: memory.Of(memory.Default)}
	fix := func() (rows int64, live *delta.Add, version int64) {
		checked := runner.Check(t.Context(), []target.Table{{Table: table.Table}}, CheckOptions{Choices: ForAll(policy.Choices{})})
		runner.Fix(t.Context(), runner.Plan(t.Context(), checked, false, PlanOptions{}), FixOptions{})
		return *checked.Tables[0].Rows, table.Live()[0], table.Latest().Version
	}
	_, _, version := fix()
	dt.Equal(t, "version with no sign of delta-rs", version, 1)

	table.WriteCommit(2, `{"commitInfo":{"operation":"WRITE","engineInfo":"delta-rs:py-1.2.1"}}`)
	for range 2 {
		rows, live, version := fix()
		dt.Equal(t, "rows, statistics and version", []any{rows, live.Stats, version}, []any{int64(2), "", int64(3)})
	}
}

package run

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/spark/eventlog"
	"github.com/laketune/laketune/internal/spark/sparktest"
	"github.com/laketune/laketune/internal/spark/workload"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
	"github.com/laketune/laketune/internal/units"
)

// ordersTable has twenty files of the target size, sorted by id. Each holds every customer and every shop.
func ordersTable(t *testing.T) *deltatest.Table {
	schema := deltatest.Struct(deltatest.Column("id", "long"), deltatest.Column("Customer", "long"), deltatest.Column("shop", "long"),
		deltatest.Column("day", "date"))
	lines := []string{deltatest.Features(), deltatest.MetadataOf(schema, []string{"day"})}
	for i := range 20 {
		stats := fmt.Sprintf(`{"numRecords":100,"minValues":{"id":%d,"Customer":0,"shop":0},"maxValues":{"id":%d,"Customer":999,"shop":999}}`, 100*i, 100*i+99)
		lines = append(lines, deltatest.Add(fmt.Sprint(i), `"size":134217728`, `"partitionValues":{"day":"2026-01-01"}`, deltatest.Stats(stats)))
	}
	return deltatest.New(t, lines...)
}

func checkUnder(t *testing.T, log *sparktest.Log, choices policy.Choices, locations ...string) CheckResult {
	reads := workload.Of([]*eventlog.Application{sparktest.Parse(t, log.End())})
	checked := Runner{}.Check(t.Context(), target.Options{}.Discover(t.Context(), locations...), CheckOptions{Choices: ForAll(choices), Workload: reads})
	deltatest.Equal(t, "errors", checked.Errors(), []TableError{})
	return checked
}

func repeated(log *sparktest.Log, times int, plan sparktest.Node) *sparktest.Log {
	for range times {
		log.Query(plan, sparktest.Tasks{Count: 1, Millis: 5})
	}
	return log
}

func TestClusteringAdviceComesFromTheQueries(t *testing.T) {
	table := ordersTable(t)
	scan := func(files int64, pushed string) sparktest.Node {
		return sparktest.Scan("file:"+table.Root, files, files<<27, "["+pushed+"]")
	}
	keeping := func(rows int64) sparktest.Node {
		return sparktest.Node{
			Detail: "Filter", Metrics: map[string]int64{"number of output rows": rows}, Children: []sparktest.Node{scan(20, "LessThan(shop,5)")},
		}
	}
	log, customer := func() *sparktest.Log { return sparktest.New(1) }, scan(20, "IsNotNull(shop), EqualTo(customer,7)")
	for name, c := range map[string]struct {
		log  *sparktest.Log
		want string
	}{
		"one column":            {repeated(log(), 3, customer), "warning [Customer] 3 of 3, 100%"},
		"few queries":           {repeated(log(), 2, customer), "info [Customer] 2 of 2, 100%"},
		"a rare column":         {repeated(repeated(log(), 9, customer), 1, keeping(5)), "warning [Customer] 9 of 10, 100%"},
		"two columns":           {repeated(repeated(log(), 3, customer), 4, keeping(5)), "warning [shop Customer] 7 of 7, 100%"},
		"what skips well stays": {repeated(repeated(log(), 3, customer), 3, scan(1, "EqualTo(id,7)")), " [] 0 of 6, 52%"},
		"sorted already":        {repeated(log(), 3, scan(1, "EqualTo(id,7)")), " [] 0 of 3, 5%"},
		"most rows are kept":    {repeated(log(), 3, keeping(1500)), " [] 0 of 3, 100%"},
		"not a column":          {repeated(log(), 3, scan(20, "EqualTo(secret,7), EqualTo(day,7)")), " [] 0 of 3, 100%"},
		"another table":         {repeated(log(), 3, sparktest.Scan("/elsewhere", 20, 20, "[EqualTo(customer,7)]")), " [] 0 of 0, 0%"},
	} {
		checked := checkUnder(t, c.log, policy.Choices{}, table.Root)
		var severity finding.Severity
		for _, found := range checked.Tables[0].Findings {
			if found.Check == "poor-clustering" {
				severity = found.Severity
			}
		}
		usage := checked.Tables[0].Workload
		deltatest.Equal(t, name, fmt.Sprintf("%s %v %d of %d, %s", severity, usage.ClusterBy, usage.ClusterQueries, usage.Queries, units.Percent(usage.FileShare)), c.want)
		deltatest.Equal(t, name+": steps", len(Runner{}.Plan(t.Context(), checked, false, PlanOptions{}).Steps), 0)
		if text := deltatest.JSON(checked); strings.Contains(text, "secret") {
			t.Errorf("%s: %s", name, text)
		}
	}
	named := checkUnder(t, repeated(log(), 1, customer), policy.Choices{FilterColumns: "customer"}, table.Root).Tables[0].Findings[0]
	if named.Repair == nil || named.Evidence["queries"] != int64(1) {
		t.Errorf("with the column named by the user: %+v", named)
	}
}

func TestHotTablesRiseInThePlan(t *testing.T) {
	lake := t.TempDir()
	for name, files := range map[string]int{"cold": 60, "hot": 40} {
		table, err := target.Options{}.One(filepath.Join(lake, name))
		deltatest.Must(t, err)
		deltatest.Must(t, tabletest.Spec{Files: files}.Write(t.Context(), table.Table))
	}
	for _, path := range []string{filepath.Join(lake, "cold"), filepath.Join(lake, "hot"), "abfss://w@h/item/Tables/HOT"} {
		checked := checkUnder(t, repeated(sparktest.New(1), 5, sparktest.Scan(path, 40, 40, "")), policy.Choices{}, lake)
		steps := Runner{}.Plan(t.Context(), checked, false, PlanOptions{}).Steps
		deltatest.Equal(t, path, steps[0].Table, strings.ToLower(filepath.Base(path)))
		deltatest.Equal(t, "said to be by name", strings.Contains(fmt.Sprint(checked.Tables[0].Profile.Notes), "by its name"), strings.HasPrefix(path, "abfss"))
	}
}

func TestAScanIsComparedWithTheVersionThatItRead(t *testing.T) {
	table := ordersTable(t)
	var removes []string
	for i := range 15 {
		removes = append(removes, deltatest.Remove(fmt.Sprint(i), 0))
	}
	table.WriteCommit(1, removes...)
	log := repeated(sparktest.New(1), 1, sparktest.Scan("file:"+table.Root, 5, 5, "")).Event(sparktest.SQL+"SQLExecutionStart", sparktest.Fields{
		"executionId": 9, "rootExecutionId": 0, "time": 1,
		"sparkPlanInfo": sparktest.Fields{"nodeName": "Scan ExistingRDD Delta Table State with Stats #0 - file://" + table.Root + "/_delta_log"},
	})
	deltatest.Equal(t, "share", checkUnder(t, log, policy.Choices{}, table.Root).Tables[0].Workload.FileShare, 0.25)
}

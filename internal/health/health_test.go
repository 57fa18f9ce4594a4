package health

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/target"
)

var update = flag.Bool("update", false, "rewrite docs/checks.md")

// Scripts depend on these names, which have been released.
const checkNames = `small-files large-files uneven-files deleted-rows small-row-groups vorder directlake-guardrails
over-partitioned partition-skew poor-clustering stale-checkpoint log-bloat missing-stats invalid-stats vacuum-due missing-files
tiny-writes maintenance-history table-properties engine-compatibility empty-commit`

func TestTheListOfChecks(t *testing.T) {
	var names []string
	for _, check := range Checks {
		names = append(names, check.Name)
		if check.Summary == "" || check.Explanation == "" || strings.Contains(check.Explanation, "%!") || check.Run == nil {
			t.Errorf("incomplete: %+v", check)
		}
	}
	for name := range strings.FieldsSeq(checkNames) {
		if !slices.Contains(names, name) {
			t.Errorf("%s is gone", name)
		}
	}
}

func TestTheManualIsCurrent(t *testing.T) {
	const manual, marker = "../../docs/checks.md", "<!-- The rest is written by: go test ./internal/health -update -->\n"
	content, err := os.ReadFile(manual)
	deltatest.Must(t, err)
	introduction, got, _ := strings.Cut(strings.ReplaceAll(string(content), "\r\n", "\n"), marker)
	want, sections := "\n| Check | Finds |\n|---|---|\n", ""
	for _, check := range Checks {
		want += fmt.Sprintf("| [`%s`](#%[1]s) | %s |\n", check.Name, check.Summary)
		sections += fmt.Sprintf("\n## %s\n\n%s\n", check.Name, check.Doc().Text(120))
	}
	if want += sections; *update {
		deltatest.Must(t, os.WriteFile(manual, []byte(introduction+marker+want), 0o666))
	} else if got != want {
		t.Error("docs/checks.md is out of date: run go test ./internal/health -update")
	}
}

func TestHealthyTablesHaveNoFindings(t *testing.T) {
	for name, table := range map[string]*fixture{
		"empty":          newTable(t).with(),
		"tiny":           newTable(t).every(time.Minute, 3, 0, "WRITE", files{count: 1, size: 900}),
		"loaded hourly":  newTable(t).every(time.Hour, 90, 0, "WRITE", files{count: 2, size: 120 * mib}),
		"partitioned":    newTable(t).partitioned().with(files{count: 9, size: 128 * mib, partitions: 150}, files{count: 1, size: mib, partitions: 150}),
		"lightly edited": newTable(t).with(files{count: 30, size: 128 * mib, deleted: 40}),
	} {
		if findings := table.findings(nil); findings != nil {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestOwnedTablesAreLeftToTheirOwner(t *testing.T) {
	for _, folder := range []string{warehouse, mirrored, "Clicks.Eventhouse/Tables/t"} {
		table := newTable(t).in(folder).partitioned().chosen(forDirectLake).
			every(time.Minute, 101, 0, "WRITE", files{count: 1, size: mib, deleted: 300, partitions: 10})
		findings := table.findings(nil)
		for _, found := range findings {
			if strings.Contains(found.Remedy, "OPTIMIZE") || strings.Contains(found.Remedy, "laketune ") {
				t.Errorf("%s: %+v", folder, found)
			}
		}
		if len(findings) < 5 {
			t.Errorf("%s: only %+v", folder, findings)
		}
	}
}

func (f *fixture) anomaly() Anomaly {
	known, err := facts.GatherFiles(f.t.Context(), target.Table{Table: f.Table.Table}, nil)
	deltatest.Must(f.t, err)
	return AnomalyOf(known)
}

// These results of the procedure on live tables were published in github.com/kilianbs/fabric-perf-analyst.
func TestAnomaliesAgreeWithFabric(t *testing.T) {
	for _, observed := range []struct {
		files, commits, vectors, rows, deleted, bytes int64
		want                                          Anomaly
	}{
		{1, 1, 0, 730, 0, 7_231, 0},
		{2, 1, 0, 2_052, 0, 18_188, 0},
		{8, 1, 0, 5_000, 0, 147_264, 0},
		{11, 1, 0, 11, 0, 32_157, 0},
		{185, 1, 0, 500, 0, 595_226, 0},
		{64, 1, 0, 10_000_000, 0, 756_888_497, 3},
		{88, 1, 0, 339_884, 0, 7_050_600, 3},
		{300, 301, 0, 60_000, 0, 1_421_407, 3},
		{2_000, 1, 0, 49_337, 0, 6_733_756, 3},
		{4_000, 1, 0, 10_000_000, 0, 957_198_969, 3},
		{19_433, 1, 13_120, 296_452, 127_225, 85_694_861, 2},
	} {
		var each []files
		for i := range observed.files {
			part := func(total, parts int64) int64 { return (total + parts - 1 - i) / parts }
			file := files{count: 1, size: part(observed.bytes, observed.files), rows: part(observed.rows, observed.files)}
			if i < observed.vectors {
				file.deleted = part(observed.deleted, observed.vectors)
			}
			each = append(each, file)
		}
		deltatest.Equal(t, fmt.Sprint(observed), newTable(t).with(each...).idle(int(observed.commits)-1).anomaly(), observed.want)
	}
}

func TestTheMostSevereAnomalyWins(t *testing.T) {
	table := newTable(t).idle(101)
	deltatest.Equal(t, "no files", table.anomaly(), NoAnomaly)
	for _, step := range []struct {
		files
		want Anomaly
	}{
		{files{count: 13, size: gib}, NoRecentCheckpoint},
		{files{count: 12, size: mib}, NoRecentCheckpoint},
		{files{count: 1, size: mib}, ManySmallFiles},
		{files{count: 1, size: mib, rows: 4000, deleted: 3000}, ManySmallFiles},
		{files{count: 1, size: mib, rows: 1, deleted: 1}, ManyDeletedRows},
		{files{count: 1, size: mib, rows: 1, deleted: 2}, InvalidFileStatistics},
	} {
		deltatest.Equal(t, fmt.Sprint(step), table.with(step.files).anomaly(), step.want)
	}
}

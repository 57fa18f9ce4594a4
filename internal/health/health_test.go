package health

import (
	"regexp"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/storage/local"
)

func TestEveryCheckIsComplete(t *testing.T) {
	seen := map[string]bool{}
	for _, check := range Checks {
		named := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(check.Name)
		if !named || seen[check.Name] || check.Summary == "" || check.Explanation == "" || check.Run == nil {
			t.Errorf("%+v", check)
		}
		seen[check.Name] = true
	}
}

func fragmented(root string, small, all int64) *facts.Table {
	return &facts.Table{
		Totals:        facts.Totals{Tally: layout.Tally{Files: all}},
		Snapshot:      &delta.Snapshot{Table: delta.Table{Store: local.New(), Root: root}},
		Fragmentation: []layout.Fragmentation{{Merge: layout.Merge{Tally: layout.Tally{Files: small}, Outputs: 1}}},
	}
}

func TestWhenSmallFilesAreCritical(t *testing.T) {
	for files, want := range map[[2]int64]finding.Severity{
		{1000, 1000}: finding.Warning, {1001, 2000}: finding.Critical, {1001, 2001}: finding.Warning,
	} {
		if got := finding.Worst(smallFiles.Run(fragmented("t", files[0], files[1]))); got != want {
			t.Errorf("%d small files of %d: got %s, want %s", files[0], files[1], got, want)
		}
	}
}

func TestRemediesQuoteThePath(t *testing.T) {
	table := fragmented("a'`$b", 12, 12)
	if got := smallFiles.Run(table)[0].Remedy; got != "laketune optimize 'a'\\''`$b'" {
		t.Error(got)
	}
	table.Fragmentation[0].Class = layout.VOrdered
	if got := smallFiles.Run(table)[0].Remedy; !strings.HasSuffix(got, "OPTIMIZE delta.`a'``$b` VORDER") {
		t.Error(got)
	}
}

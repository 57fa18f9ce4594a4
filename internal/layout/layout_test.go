package layout

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/policy"
)

// Sizes in the cases are against this target, which the survey knows only to lie between 100 and 1,000.
const testTarget = 200

// TestCases reads testdata/cases.txt. A case is a title, lines of "PARTITION COUNT x SIZE [TRAIT]" from the oldest
// files to the newest, a rule, and then what a check would find and what optimize and a purge would rewrite.
// Files have 100 rows.
func TestCases(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	for block := range strings.SplitSeq(strings.ReplaceAll(string(text), "\r", ""), "\n\n") {
		input, want, _ := strings.Cut(block, "\n----\n")
		lines := strings.Split(input, "\n")
		t.Run(lines[0], func(t *testing.T) {
			if got := describe(parseFiles(t, lines[1:])); got != strings.TrimSpace(want) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func parseFiles(t *testing.T, lines []string) []delta.Add {
	var files []delta.Add
	for _, line := range lines {
		var partition string
		var count int
		var file delta.Add
		if _, err := fmt.Sscanf(line, "%s %d x %d", &partition, &count, &file.Size); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		file.PartitionValues = map[string]*string{"p": &partition}
		if strings.HasSuffix(line, "vordered") {
			file.Tags = map[string]string{"VORDER": "true"}
		}
		if strings.HasSuffix(line, "clustered") {
			file.ClusteringProvider = "other"
		}
		file.NumRecords = 100
		if _, target, ok := strings.Cut(line, "written for "); ok {
			file.Tags = map[string]string{TargetTag: target}
		}
		if _, target, ok := strings.Cut(line, "Fabric's target "); ok {
			file.Tags = map[string]string{"OPTIMIZE_TARGET_SIZE": target}
		}
		if _, rows, ok := strings.Cut(line, "deleted "); ok {
			file.DeletionVector = &delta.DeletionVector{}
			if _, err := fmt.Sscan(rows, &file.DeletionVector.Cardinality); err != nil {
				t.Fatalf("%q: %v", line, err)
			}
		}
		if strings.HasSuffix(line, "uncounted") {
			file.NumRecords = -1
		}
		for range count {
			file.Path = fmt.Sprint(len(files))
			file.ModificationTime = int64(len(files))
			files = append(files, file)
		}
	}
	slices.Reverse(files)
	return files
}

func describe(files []delta.Add) string {
	survey := NewSurvey(policy.Targets{EarliestFileSize: 100, MinFileSize: 100, MaxFileSize: 1000})
	for i := range files {
		survey.Observe(&files[i])
	}
	var lines []string
	for _, found := range survey.Judge(testTarget) {
		lines = append(lines, fmt.Sprintf("%s: %d files in %d partitions become %d",
			[]string{"plain", "vordered", "clustered"}[found.Class], found.Files, len(found.Partitions), found.Outputs))
	}
	if lines == nil {
		lines = []string{"healthy"}
	}
	for _, purge := range []bool{false, true} {
		bins, _ := Rules{Target: testTarget, EarliestTarget: 100, Purge: purge}.Bins(files)
		for _, bin := range bins {
			lines = append(lines, fmt.Sprintf("%s %s: files %s to %s, %d bytes", map[bool]string{false: "bin", true: "purge"}[purge],
				*bin[0].PartitionValues["p"], bin[0].Path, bin[len(bin)-1].Path, tally(bin).Bytes))
		}
	}
	return strings.Join(lines, "\n")
}

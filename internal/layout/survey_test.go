package layout

import (
	"fmt"
	"slices"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/policy"
)

// A partition is fragmented from 4 small files, and a table from 12 in such partitions.
func TestSurvey(t *testing.T) {
	partitions := func(counts ...int) (files []delta.Add) {
		for i, count := range counts {
			files = append(files, newFiles("f", count, 10, inPartition(fmt.Sprint(i)))...)
		}
		return files
	}
	vOrdered := tagged("VORDER", "true")
	for _, test := range []struct {
		name   string
		files  []delta.Add
		target int64
		want   string
	}{
		{"11 small files", partitions(11), 100, ""},
		{"12 small files", partitions(12), 100, "plain: 12 files, 120 bytes, 1 partitions, 1 outputs;"},
		{"three partitions of 4", partitions(4, 4, 4), 100, "plain: 12 files, 120 bytes, 3 partitions, 3 outputs;"},
		{"partitions of 3 do not count", partitions(3, 3, 3, 3, 11), 100, ""},
		{"a partition's files need not be adjacent", slices.Concat(partitions(2, 2, 2), partitions(2, 2, 2)), 100, "plain: 12 files, 120 bytes, 3 partitions, 3 outputs;"},
		{"half the final target", newFiles("f", 12, 200), 400, ""},
		{"under half the final target", newFiles("f", 12, 200), 402, "plain: 12 files, 2400 bytes, 1 partitions, 6 outputs;"},
		{"written for an earlier target", newFiles("f", 12, 200, tagged(TargetTag, "400")), 1000, ""},
		{"classes do not add up", slices.Concat(newFiles("f", 6, 10), newFiles("v", 6, 10, vOrdered)), 100, ""},
		{"V-Ordered", newFiles("v", 12, 10, vOrdered), 100, "V-Ordered: 12 files, 120 bytes, 1 partitions, 1 outputs;"},
	} {
		t.Run(test.name, func(t *testing.T) {
			survey := NewSurvey(policy.Targets{MinFileSize: 100, MaxFileSize: 1000, EarliestFileSize: 100})
			for i := range test.files {
				survey.Observe(&test.files[i])
			}
			var got string
			for _, found := range survey.Judge(test.target) {
				got += fmt.Sprintf("%s: %d files, %d bytes, %d partitions, %d outputs;",
					found.Class, found.Files, found.Bytes, len(found.Partitions), found.Outputs)
			}
			dt.Equal(t, "fragmentation", got, test.want)
		})
	}
}

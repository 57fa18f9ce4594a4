package run

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/tabletest"
)

func TestSparkIsNotGivenAVOrderedFileThatMetAnEarlierTarget(t *testing.T) {
	p := newPatient(t, tabletest.Spec{Files: 2})
	var plain []delta.Add
	deltatest.Must(t, p.snapshot().Files(t.Context(), delta.AllFields, func(file *delta.Add) error {
		plain = append(plain, *file.Clone())
		return nil
	}))
	rules := layout.Rules{Target: 8 << 20, EarliestTarget: 1 << 20}
	for size, refused := range map[int64]bool{1 << 20: true, 5 << 20: false} {
		work := delegatedRewrite{reach: fileSet{}, due: fileSet{}, small: fileSet{}}
		work.job.Table = p.table
		files := append([]delta.Add{{Path: "v", Size: size, Tags: map[string]string{"VORDER": "true", layout.TargetTag: "1048576"}}}, plain...)
		for i := range files {
			work.reach.add(&files[i])
		}
		work.expect(files, rules, false)
		deltatest.Equal(t, "due", len(work.due), 2)
		deltatest.Equal(t, "refused", work.keepVOrder(t.Context(), finding.Spark) != nil, refused)
	}
}

package delta_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestTheWriterOfALargeCommitIsFoundAtEitherEnd(t *testing.T) {
	const info = `{"commitInfo":{"timestamp":1,"operation":"WRITE","operationParameters":{"mode":"Overwrite"},"clientVersion":"delta-rs.0.18.1"}}`
	var adds []string
	for i := range 400 {
		adds = append(adds, dt.Add(fmt.Sprintf("%01000d", i)))
	}
	for name, lines := range map[string][]string{
		"first":                    slices.Concat([]string{info}, adds),
		"last":                     slices.Concat(adds, []string{info}),
		"before a txn":             slices.Concat(adds, []string{info, `{"txn":{"appId":"a","version":1}}`, ""}),
		"after one very long line": {dt.Add(strings.Repeat("x", 400_000)), info},
	} {
		t.Run(name, func(t *testing.T) {
			table := dt.New(t, dt.Legacy, dt.Metadata())
			table.Write(dt.LogName(1, "json"), strings.Join(lines, "\n"))
			_, err := table.Latest().WriteCheckpoint(t.Context(), table.Latest().Commits[1].Timestamp)
			dt.Must(t, err)

			for _, cache := range []*delta.CommitCache{nil, delta.NewCommitCache(1 << 20)} {
				table.Cache = cache
				_, err := table.History(t.Context(), 0) // This fills the cache.
				dt.Must(t, err)
				commits, err := table.Latest().SampleCommits(t.Context())
				dt.Must(t, err)
				dt.Equal(t, "writer", commits[1].EngineInfo, "delta-rs.0.18.1")
				dt.Equal(t, "misses conflicts", commits[1].MissesConflicts(), true)
			}
		})
	}
}

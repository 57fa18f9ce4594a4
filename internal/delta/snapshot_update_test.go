package delta_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

// stateOf describes all that a snapshot holds, in a fixed order.
func stateOf(t *testing.T, snapshot *delta.Snapshot) []string {
	state := []string{fmt.Sprint(snapshot.Version, snapshot.Segment.Commits, len(snapshot.Commits), snapshot.Metadata.Configuration)}
	Must(t, snapshot.Scan(t.Context(), delta.AllFields, func(file *delta.Add) error {
		state = append(state, "add "+file.Path+fmt.Sprint(len(file.Stats), file.NumRecords))
		return nil
	}, func(file *delta.Remove) error {
		state = append(state, "remove "+file.Path)
		return nil
	}))
	slices.Sort(state)
	return state
}

func TestAnUpdatedSnapshotEqualsAFreshOne(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := New(t, Legacy, Metadata())
		table.Cache = delta.NewCommitCache(1 << 10 << (4 * seed))
		snapshot := table.Latest()
		for version := int64(1); version < 40; version++ {
			lines := []string{Metadata(fmt.Sprint("k=", version))}[:random.IntN(2)]
			for _, file := range random.Perm(12)[:1+random.IntN(5)] {
				action := Add(fmt.Sprint(file), Stats(fmt.Sprintf(`{"numRecords":%d}`, version)))
				if random.IntN(3) == 0 {
					action = Remove(fmt.Sprint(file), 0)
				}
				lines = append(lines, action)
			}
			table.WriteCommit(version, lines...)
			if random.IntN(10) == 0 {
				checkpoint(t, table)
			}
			if random.IntN(2) == 0 {
				continue
			}
			before := stateOf(t, snapshot)
			updated, err := snapshot.Update(t.Context())
			Must(t, err)
			Equal(t, "updated", stateOf(t, updated), stateOf(t, Open(t, table.Root).Latest()))
			Equal(t, "the earlier snapshot", stateOf(t, snapshot), before)
			snapshot = updated
		}
	}
}

func TestAnUpdateRereadsTheStatisticsOfALargeCommit(t *testing.T) {
	large := Stats(`{"numRecords":1,"pad":"` + strings.Repeat("x", 6<<20) + `"}`)
	table := New(t, Legacy, Metadata(), Add("a", large), Add("b", large), Add("c", large))
	table.WriteCommit(1, Remove("a", 0))
	snapshot := table.Latest()
	table.WriteCommit(2, Remove("c", 0))
	updated, err := snapshot.Update(t.Context())
	Must(t, err)
	Equal(t, "updated", stateOf(t, updated), stateOf(t, table.Latest()))
}

func TestAnUpdateNoticesATableThatWasMadeAgain(t *testing.T) {
	table := New(t, Legacy, Metadata(), Add("a"))
	table.Cache = delta.NewCommitCache(1 << 20)
	table.Age(time.Hour, LogName(0, "json"))
	snapshot := table.Latest()
	Must(t, os.RemoveAll(table.Root))
	table.WriteCommit(0, Legacy, Metadata(), Add("b"))
	table.WriteCommit(1, Add("c"))
	updated, err := snapshot.Update(t.Context())
	Must(t, err)
	Equal(t, "updated", stateOf(t, updated), stateOf(t, Open(t, table.Root).Latest()))
}

func TestAChangeToTheReadSetIsAConflict(t *testing.T) {
	for _, test := range []struct {
		other    string
		allRows  bool
		conflict string
	}{
		{other: Add("c")},
		{other: Remove("b", 0)},
		{other: Remove("a", 0), conflict: "removed or replaced a"},
		{other: Add("c"), allRows: true, conflict: "version 1 changed its rows"},
		{other: `{"add":{"path":"c","size":1,"dataChange":false}}`, allRows: true},
	} {
		table := New(t, Legacy, Metadata(), Add("a"), Add("b"))
		snapshot, read := table.Latest(), delta.ReadSet{Files: table.Live()[:1], AllRows: test.allRows}
		table.WriteCommit(1, test.other)
		_, err := snapshot.Commit(t.Context(), delta.Transaction{Adds: []*delta.Add{{Path: "d"}}, Read: read})
		if test.conflict == "" {
			Must(t, err)
		} else {
			Fails(t, err, test.conflict)
		}
	}
}

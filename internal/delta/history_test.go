package delta_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestHistoryHasTheTimesOfTimeTravel(t *testing.T) {
	const plain = `{"commitInfo":{"timestamp":7}}`
	timed := func(millis int) string {
		return fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d,"timestamp":7}}`, millis)
	}
	for _, test := range []struct {
		name      string
		commits   []string
		fileTimes []int64
		want      []int64 // newest first
	}{
		{"file times", []string{plain, plain, plain}, []int64{1000, 2000, 3000}, []int64{3000, 2000, 1000}},
		{"file times that fall", []string{plain, plain, plain}, []int64{2000, 2000, 1000}, []int64{2002, 2001, 2000}},
		{"enabled later", []string{plain, timed(1500), timed(1600)}, []int64{1000, 2000, 3000}, []int64{1600, 1500, 1000}},
		{"disabled again", []string{timed(500), timed(1500), plain}, []int64{1000, 2000, 3000}, []int64{3000, 2000, 1000}},
	} {
		table := Empty(t)
		for version, commit := range test.commits {
			table.WriteCommit(int64(version), commit)
			modified := time.UnixMilli(test.fileTimes[version]).Add(900 * time.Microsecond)
			Must(t, os.Chtimes(table.Path(LogName(int64(version), "json")), modified, modified))
		}
		for limit := 1; limit <= len(test.commits); limit++ {
			history, err := table.History(t.Context(), limit)
			Must(t, err)
			for i, commit := range history {
				Equal(t, test.name, commit.Committed, time.UnixMilli(test.want[i]).UTC())
			}
		}
	}
}

func TestPreviewOfInCommitTimestampsIsHonoured(t *testing.T) {
	future := time.Now().Add(time.Hour).UnixMilli()
	table := New(t, fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, future),
		Features("inCommitTimestamp-preview"), Metadata("delta.enableInCommitTimestamps-preview=true"))
	_, err := table.Latest().Commit(t.Context(), delta.Transaction{Operation: "VACUUM START"})
	Must(t, err)
	want := fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d,`, future+1)
	Equal(t, "starts with "+want, strings.HasPrefix(table.Read(LogName(1, "json")), want), true)
}

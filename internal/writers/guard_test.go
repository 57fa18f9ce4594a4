package writers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
)

const (
	overwrite = `"operation":"WRITE","operationParameters":{"mode":"Overwrite"},"engineInfo":"delta-rs:py-1.6.6"`
	appending = `"operation":"WRITE","operationParameters":{"mode":"Append"},"engineInfo":"delta-rs:py-1.6.6"`
	streaming = `"operation":"STREAMING UPDATE","engineInfo":"Apache-Spark/3.5.5 Delta-Lake/3.2.1"`
	// slowClock is how far the writers' clocks are behind the store's.
	slowClock = time.Hour
	day       = 24 * time.Hour
)

// write is a commit at a time that is counted from the start of the rewrite.
type write struct {
	at   time.Duration
	info string
}

func every(interval, from, to time.Duration, info string) (writes []write) {
	for at := from; at <= to; at += interval {
		writes = append(writes, write{at, info})
	}
	return writes
}

// timeline is a table whose writers commit as its clock moves on.
type timeline struct {
	*Table
	start   time.Time
	elapsed time.Duration
	future  []write
	version int64
}

func newTimeline(t *testing.T, writes ...[]write) *timeline {
	line := &timeline{Table: New(t, Legacy, Metadata()), start: time.Now(), future: slices.Concat(writes...)}
	slices.SortStableFunc(line.future, func(a, b write) int { return int(a.at - b.at) })
	line.advance(0)
	return line
}

func (l *timeline) advance(by time.Duration) {
	l.elapsed += by
	for len(l.future) > 0 && l.future[0].at <= l.elapsed {
		next := l.future[0]
		l.future = l.future[1:]
		l.version++
		info := fmt.Sprintf(`{"commitInfo":{"timestamp":%d,%s}}`, l.start.Add(next.at-slowClock).UnixMilli(), next.info)
		l.WriteCommit(l.version, info, Add(fmt.Sprint(l.version)))
		l.Age(time.Since(l.start.Add(next.at)), LogName(l.version, "json"))
	}
}

func (l *timeline) guard(t *testing.T) *Guard {
	guard, err := Watch(t.Context(), l.Latest())
	Must(t, err)
	guard.clock = clock{
		now:   func() time.Time { return l.start.Add(l.elapsed) },
		sleep: func(_ context.Context, duration time.Duration) error { l.advance(duration); return nil },
	}
	return guard
}

func TestProtect(t *testing.T) {
	stream := every(10*time.Second, -5*time.Minute, 5*time.Minute, streaming)
	nightly := func(last time.Duration) []write { return every(day, last-3*day, last, overwrite) }
	for name, test := range map[string]struct {
		writes   [][]write
		restates bool
		refused  bool
		// The wait must lie between these.
		least, most time.Duration
	}{
		"only appends":         {writes: [][]write{every(time.Hour, -day, 0, appending)}},
		"only a stream":        {writes: [][]write{stream}},
		"one overwrite":        {writes: [][]write{{{-day, overwrite}}}, restates: true},
		"scheduled appends":    {writes: [][]write{nightly(-20 * time.Hour), every(10*time.Minute, -time.Hour, 0, appending)}, restates: true},
		"a stream that ended":  {writes: [][]write{nightly(-20 * time.Hour), every(time.Second, -time.Hour, -59*time.Minute, streaming)}, restates: true},
		"a stream, in the gap": {writes: [][]write{nightly(-time.Hour), stream}},
		"a stream, when due":   {writes: [][]write{nightly(-23 * time.Hour), stream}, refused: true},
		"a stream, when late":  {writes: [][]write{nightly(-25 * time.Hour), stream}, refused: true},
		"a stream, long after": {writes: [][]write{nightly(-5 * day), stream}},
		"two commits in a run": {writes: [][]write{nightly(-time.Hour), nightly(-time.Hour - time.Second), stream}},
		"a gap that comes soon": {
			writes: [][]write{every(time.Minute, -225*time.Second, time.Minute, overwrite), stream},
			least:  15 * time.Second, most: 18 * time.Second,
		},
		"a writer that never rests": {
			writes: [][]write{every(time.Second, -10*time.Second, time.Minute, overwrite), stream}, refused: true, most: 7 * time.Second,
		},
		"a loop that is running": {
			writes: [][]write{nightly(-time.Hour), every(100*time.Millisecond, -time.Second, time.Second, appending)}, most: time.Second,
		},
		"a loop that just ended": {
			writes:   [][]write{nightly(-time.Hour), every(100*time.Millisecond, -time.Second, 0, appending)},
			restates: true, least: time.Second, most: 3 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			line := newTimeline(t, test.writes...)
			var transaction delta.Transaction
			err := line.guard(t).Protect(t.Context(), &transaction)
			if !refusal.Is(err) {
				Must(t, err)
			}
			Equal(t, "refused", err != nil, test.refused)
			Equal(t, "restates the metadata", transaction.RestateMetadata, test.restates)
			if line.elapsed < test.least || line.elapsed > test.most {
				t.Errorf("waited %s, not between %s and %s", line.elapsed, test.least, test.most)
			}
		})
	}
}

func TestWorkIsRefusedBeforeItStartsIfNoGapIsNear(t *testing.T) {
	due := every(day, -4*day+time.Hour, 0, overwrite)
	stream := every(10*time.Second, -time.Minute, 0, streaming)
	Fails(t, newTimeline(t, due, stream).guard(t).Check(), "WRITE (last at version 4)")
	Must(t, newTimeline(t, due).guard(t).Check())
	Must(t, newTimeline(t, stream).guard(t).Check())
	Fails(t, newTimeline(t, due).guard(t).CheckHandover(0), "another engine")
	frequent := every(10*time.Minute, -31*time.Minute, 0, overwrite)
	Must(t, newTimeline(t, frequent).guard(t).CheckHandover(time.Minute))
	Fails(t, newTimeline(t, frequent).guard(t).CheckHandover(5*time.Minute), "another engine")
	Must(t, newTimeline(t, stream).guard(t).CheckHandover(time.Hour))
}

func TestAnOverwriteIsFoundBehindManyAppendsAndACheckpoint(t *testing.T) {
	for _, removes := range []int{20, 5000, 5001} {
		table := New(t, Legacy, Metadata())
		lines := []string{`{"commitInfo":{"timestamp":1,` + overwrite + `}}`}
		for i := range removes {
			lines = append(lines, Remove(fmt.Sprint(strings.Repeat("x", 60), i), time.Hour))
		}
		if removes%2 == 1 { // Older delta-rs puts the commitInfo last.
			slices.Reverse(lines)
		}
		table.WriteCommit(1, lines...)
		for version := int64(2); version < 200; version++ {
			table.WriteCommit(version, `{"commitInfo":{"timestamp":2,`+appending+`}}`, Add(fmt.Sprint(version)))
		}
		_, err := table.Latest().WriteCheckpoint(t.Context(), time.Now())
		Must(t, err)
		guard, err := Watch(t.Context(), table.Latest())
		Must(t, err)
		var transaction delta.Transaction
		Must(t, guard.Protect(t.Context(), &transaction))
		Equal(t, "restates the metadata", transaction.RestateMetadata, true)
	}
}

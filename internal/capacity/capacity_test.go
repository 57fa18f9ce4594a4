package capacity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return midnight.Add(time.Duration(n) * time.Minute) }

// scheduled is a job by its minutes.
func scheduled(name string, submitted, started, ended int, cores int64) Session {
	return Session{Name: name, Submitted: minute(submitted), Started: minute(started), Ended: minute(ended), Seen: minute(ended), Cores: cores, Queues: true}
}

func refused(at int, queues bool) Session {
	return Session{Name: "refused", Submitted: minute(at), Seen: minute(at), Refused: true, Queues: queues, Cores: 8}
}

func studied(t *testing.T, options Options, sessions ...Session) Report {
	report, err := Study(sessions, options)
	deltatest.Must(t, err)
	return report
}

func checksOf(report Report) string {
	var names []string
	for _, found := range report.Findings {
		names = append(names, found.Check+":"+found.Severity.String())
	}
	return strings.Join(names, " ")
}

func TestWhatLiesBehindARefusal(t *testing.T) {
	full, growing := scheduled("full", 0, 0, 60, 24), scheduled("growing", 0, 0, 60, 16)
	growing.MaxCores = 24
	queue := slices.Repeat([]Session{scheduled("waits", 1, 60, 61, 4)}, 4)
	for _, test := range []struct {
		want     string
		options  Options
		sessions []Session
	}{
		{"cores-exhausted true", Options{SKU: "F4"}, []Session{full, refused(5, false)}},
		{"cores-exhausted false", Options{SKU: "F4"}, []Session{growing, refused(5, false)}},
		{"cores-exhausted true", Options{SKU: "F4", Conservative: true}, []Session{growing, refused(5, false)}},
		{"capacity-throttling false", Options{SKU: "F4"}, []Session{full, refused(60, false)}},
		{"capacity-throttling false", Options{SKU: "F4"}, append(queue[:3:3], full, refused(5, true))},
		{"queue-full true", Options{SKU: "F4"}, append(queue, full, refused(5, true))},
		{"queue-full true", Options{SKU: "F4", Refusals: []time.Time{minute(5)}}, append(queue, full)},
		{"cores-exhausted true", Options{SKU: "FT1"}, []Session{scheduled("all", 0, 0, 60, 128), refused(5, true)}},
		{"capacity-throttling false", Options{SKU: "P1"}, []Session{scheduled("all", 0, 0, 60, 128), refused(5, false)}},
		{"cores-exhausted true", Options{SKU: "F2", NoJobBurst: true}, []Session{refused(5, true)}},
	} {
		report := studied(t, test.options, test.sessions...)
		refusal := report.Refusals[0]
		deltatest.Equal(t, fmt.Sprintf("%+v", test), fmt.Sprint(*refusal.Cause, " ", refusal.Certain), test.want)
		if !strings.Contains(checksOf(report), *refusal.Cause) {
			t.Errorf("%s is not among %s", *refusal.Cause, checksOf(report))
		}
	}
}

func TestFindings(t *testing.T) {
	open := func(minutes int) Session {
		return Session{Name: "open", Submitted: midnight, Started: midnight, Seen: minute(minutes), Open: true, Interactive: true}
	}
	cold := []Session{scheduled("a", 0, 3, 9, 8), scheduled("a", 10, 13, 19, 8), scheduled("a", 20, 22, 29, 8)}
	for want, sessions := range map[string][]Session{
		"":                            {scheduled("a", 0, 1, 30, 8), scheduled("b", 30, 30, 60, 8)},
		"slow-starts:warning":         cold,
		"slow-starts:info":            cold[:2],
		"idle-sessions:warning":       {open(21)},
		"capacity-throttling:warning": {scheduled("long", 0, 0, 600, 8)},
		"capacity-throttling:critical capacity-size:warning":                     {scheduled("long", 0, 0, 721, 8)},
		"cores-exhausted:warning capacity-size:warning staggered-starts:warning": {scheduled("a", 0, 0, 30, 12), scheduled("b", 0, 30, 60, 12)},
	} {
		deltatest.Equal(t, "findings", checksOf(studied(t, Options{SKU: "F2"}, sessions...)), want)
	}
	deltatest.Equal(t, "within the timeout", checksOf(studied(t, Options{SKU: "F2"}, open(20))), "")
	deltatest.Equal(t, "oversized", checksOf(studied(t, Options{SKU: "F64"}, open(21))), "idle-sessions:info capacity-size:info")
}

func TestReplayFollowsAdmission(t *testing.T) {
	var sessions []Session
	for i := range 7 {
		sessions = append(sessions, scheduled(fmt.Sprint(i), 0, 0, 10, 16))
	}
	report := studied(t, Options{}, sessions...)
	var got []string
	for _, replay := range report.Replays[:5] {
		got = append(got, fmt.Sprint(replay.SKU, " ", replay.Queued, replay.Refused, replay.LongestWait))
	}
	deltatest.Equal(t, "replays", got, []string{"F2 4 2 2400", "F4 4 2 2400", "F8 4 0 1200", "F16 1 0 600", "F32 0 0 0"})
	deltatest.Equal(t, "smallest", *report.Smallest+" "+*report.SmallestStaggered, "F32 F2")
	deltatest.Equal(t, "within 20 minutes", *studied(t, Options{MaxDelay: 20 * time.Minute}, sessions...).SmallestStaggered, "F8")

	expired := studied(t, Options{}, scheduled("a", 0, 0, 1441, 16), scheduled("b", 0, 0, 1, 16)).Replays[0]
	deltatest.Equal(t, "expired in the queue", [2]int{expired.Queued, expired.Refused}, [2]int{0, 1})
	retry := scheduled("refused", 1, 1, 30, 16)
	deltatest.Equal(t, "tried again", *studied(t, Options{}, refused(0, true), retry).Smallest, "F2")
}

// The schedule is judged by moving the sessions and counting cores minute by minute.
func TestSchedulesKeepWithinTheLimit(t *testing.T) {
	random, schedules := rand.New(rand.NewPCG(1, 2)), 0
	for range 60 {
		var sessions []Session
		for i := range 3 + random.IntN(12) {
			start, cores, queues := 15*random.IntN(4), int64(8+8*random.IntN(4)), random.IntN(5) > 0
			for run := range 1 + random.IntN(3) {
				session := scheduled(fmt.Sprint(i), start+120*run, start+120*run, start+120*run+1+random.IntN(40), cores)
				session.Queues = queues
				sessions = append(sessions, session)
			}
		}
		peak := func(delays []Delay) int64 {
			inUse := make([]int64, 600)
			for _, session := range sessions {
				from := int(session.Started.Sub(midnight).Minutes())
				if at := slices.IndexFunc(delays, func(d Delay) bool { return d.Name == session.Name && session.Queues }); at >= 0 {
					from += int(delays[at].Seconds / 60)
				}
				for i := range int(session.length().Minutes()) {
					inUse[from+i] += session.Cores
				}
			}
			return slices.Max(inUse)
		}
		report := studied(t, Options{}, sessions...)
		deltatest.Equal(t, "peak", report.PeakCores, peak(nil))
		for i, replay := range report.Replays {
			deltatest.Equal(t, "fits "+replay.SKU, replay.Fits, peak(nil) <= SKUs[i].Cores && replay.DailyShare <= 1)
		}
		if schedule := report.Schedule; schedule != nil {
			schedules++
			if limits, _ := LimitsOf(schedule.SKU); peak(schedule.Delays) > limits.Cores {
				t.Fatalf("%+v reaches %d", schedule, peak(schedule.Delays))
			}
		}
	}
	if schedules < 20 {
		t.Errorf("only %d schedules", schedules)
	}
}

func TestTheQuietWindowIsQuietOnEveryDay(t *testing.T) {
	report := studied(t, Options{Window: 2 * time.Hour},
		scheduled("a", 0, 0, 180, 8), scheduled("a", 420, 420, 1440+60, 8), scheduled("a", 1440+300, 1440+300, 2880, 8))
	deltatest.Equal(t, "window", fmt.Sprint(report.Quiet.Start, " ", report.Quiet.Days, report.Quiet.PeakCores), "03:00 2 0")
	deltatest.Equal(t, "too short a list", studied(t, Options{}, scheduled("a", 0, 0, 59, 8)).Quiet, nil)
}

func TestSharedSessionsCountOnce(t *testing.T) {
	host, guest := scheduled("a", 0, 0, 30, 16), scheduled("b", 5, 5, 60, 16)
	host.Shared, host.Application, guest.Shared, guest.Application = true, "app", true, "app"
	report := studied(t, Options{}, host, guest)
	deltatest.Equal(t, "peak and CU-hours", fmt.Sprint(report.PeakCores, report.DailyCUHours), "16 8")
}

func TestEveryExportGivesTheSameSession(t *testing.T) {
	const row = `{"itemName":"a, b","itemType":"SparkJobDefinition","state":"Succeeded","submittedDateTime":"2026-03-13T15:00:00.1311272",
		"endDateTime":"2026-03-13T15:30:00Z","driverCores":8,"executorCores":"4","numExecutors":2,"item":{"workspaceId":"w"}}`
	const header = "itemName,itemType,state,submittedDateTime,endDateTime,driverCores,executorCores,numExecutors,item.workspaceId\n"
	texts := []string{
		row, "[" + row + "]", `{"value":[` + row + `],"continuationToken":null}`, `[{"value":[]},{"value":[` + row + `]}]`,
		"Spark sessions\r\n\r\nItem name;Item type;Status;Submitted (UTC);End time;Driver cores;Executor cores;Executors;Workspace\r\n" +
			";;;\r\na, b;Spark job definition;SUCCEEDED;13.03.2026 15:00;13.03.2026 15:30;8,0;4;2;w\r\nTotal;;;;;8",
	}
	for _, times := range []string{
		"2026-03-13 16:00:00+01:00,2026-03-13 15:30:00 UTC", "3/13/2026 3:00:00 PM,3/13/26 3:30 pm", "13/03/2026 15:00,13-Mar-2026 15:30",
		"46094.625,1773415800000", `"Mar 13, 2026 3:00 PM",2026/3/13 15:30`,
	} {
		texts = append(texts, header+header+`"a, b",SparkJobDefinition,Succeeded,`+times+",8.0,4E+00,2,w")
	}
	for _, length := range []string{"1800", "29m 60s", "00:30:00"} {
		texts = append(texts, "Activity name;Item type;Status;Start time;End time;Duration;driverCores;executorCores;executors;Workspace\n"+
			"a, b;SparkJobDefinition;Succeeded;2026-03-13 15:00;9999-12-31 23:59;"+length+";8;4;2;w")
	}
	for _, status := range []string{"Completed", "Failed"} {
		texts = append(texts, strings.Replace(row, "Succeeded", status, 1))
	}
	start := time.Date(2026, 3, 13, 15, 0, 0, 0, time.UTC)
	end := start.Add(30 * time.Minute)
	want := []Session{{Name: "a, b", Workspace: "w", Submitted: start, Started: start, Ended: end, Seen: end, Queues: true, Cores: 16, MaxCores: 8}}
	for _, text := range texts {
		sessions, _, err := Read([]byte(text), "")
		deltatest.Must(t, err)
		deltatest.Equal(t, text, sessions, want)
	}
	for text, cause := range map[string]string{
		"a,b\n1,2": "not a list", `{"errorCode":"x"}`: "not a list", `{"value":[`: "cut short", "[1]": "expected a session",
		"start,end\n2026-03-13,":                       "line 2: startDateTime",
		"start,end\n2026-03-13 10:00,2026-03-13 09:00": "before the start",
		"start,executors\n2026-03-13 10:00,1.000":      "whole number",
		"start,name\n2026-03-13 10:00,a,b":             "more cells",
	} {
		_, _, err := Read([]byte(text), "")
		deltatest.Fails(t, err, cause)
	}
}

func TestAdviceThatWouldMislead(t *testing.T) {
	_, err := Study([]Session{{Submitted: midnight, Started: midnight, Seen: midnight}}, Options{SKU: "F64"})
	deltatest.Fails(t, err, "how long any session ran")

	report := studied(t, Options{AutoscaleCU: 4}, scheduled("a", 0, 0, 60, 16))
	deltatest.Equal(t, "remedy", report.Findings[1].Remedy, "Raise the maximum of autoscale billing, or run less at once")
	if notes := fmt.Sprint(report.Notes); !strings.Contains(notes, "Even the quietest window") {
		t.Error(notes)
	}
}

package definition

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/policy"
)

var now = time.Date(2026, 3, 2, 10, 2, 30, 0, time.UTC)

func timingOf(t *testing.T, text, zone string) (fabric.Timing, error) {
	schedule, err := policy.ParseSchedule(text)
	location, zoneErr := time.LoadLocation(zone)
	if err != nil || zoneErr != nil {
		t.Fatal(err, zoneErr)
	}
	return Timing(policy.Calendar{Schedule: schedule, Zone: location}, now)
}

func TestSchedulesKeepTheirMeaningOrAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"0 2,14 * * *":   "Daily 0 [02:00 14:00] [] <nil> 10:07",
		"0 2 * * 0-6":    "Daily 0 [02:00] [] <nil> 10:07",
		"0 2 1-31 * mon": "Daily 0 [02:00] [] <nil> 10:07", // Cron takes a day that matches either field.
		"15 1 * * 6-7":   "Weekly 0 [01:15] [Sunday Saturday] <nil> 10:07",
		"monthly":        "Monthly 0 [00:00] [] &{DayOfMonth 1} 10:07",
		"every 90min":    "Cron 90 [] [] <nil> 11:37",
		"*/10 * * * *":   "Cron 10 [] [] <nil> 10:10",
		"*/7 * * * *":    "at most 100 times",
		"*/5 * * * mon":  "at most 100 times",
		"0 2 1 * mon":    "one day of every month",
		"0 2 */2 * *":    "one day of every month",
		"0 2 * 1-11 *":   "one day of every month",
		"every 90s":      "whole minutes",
	} {
		timing, err := timingOf(t, text, "UTC")
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %d %v %v %v %s", timing.Type, timing.Minutes, timing.Times, timing.Weekdays, timing.Day, timing.Start[11:16])
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestZonesGoByTheirWindowsNames(t *testing.T) {
	for zone, want := range map[string]string{
		"Europe/Paris": "Romance Standard Time", "Europe/Dublin": "GMT Standard Time", "America/Toronto": "Eastern Standard Time",
		"Atlantic/Reykjavik": "UTC", "Asia/Colombo": "India Standard Time", "Australia/Lord_Howe": "",
	} {
		if timing, err := timingOf(t, "daily", zone); timing.Zone != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v", zone, timing.Zone, err)
		}
	}
	for _, zone := range zones {
		if _, err := time.LoadLocation(zone.iana); err != nil {
			t.Error(err)
		}
	}
}

func suiteFor(id, name string, tables ...Table) Suite {
	return Suite{Lakehouse: fabric.Lakehouse{Item: fabric.Item{ID: id, DisplayName: name}}, Tables: tables}
}

func TestTheMarkIsForOneItemOfOneLakehouse(t *testing.T) {
	suite := suiteFor("id", "Sales")
	item := fabric.Item{Type: fabric.Notebook, DisplayName: suite.Name(Fix), Description: suite.Description(Fix)}
	if !strings.HasSuffix(item.Description, " laketune-v1-42f110ec9c38dfd5") {
		t.Errorf("deployed items would be disowned: %s", item.Description)
	}
	copied := item
	copied.DisplayName += " copy"
	if !suite.Made(Fix, item) || !suiteFor("id", "Renamed").Made(Fix, item) ||
		suite.Made(Maintain, item) || suite.Made(Fix, copied) || suiteFor("other", "Sales").Made(Fix, item) {
		t.Error("an item has the wrong owner")
	}
}

func TestNamesStayText(t *testing.T) {
	const hostile = "\"\n\n# CELL ********************\n\nimport os\u2028/../"
	suite, plain := suiteFor("id", hostile, Table{hostile, hostile, true}), suiteFor("id", "a", Table{"a", "a", true})
	for _, role := range Roles {
		lines := func(s Suite) int { return strings.Count(string(s.Content(role, fabric.Item{}).Payload), "\n") }
		if lines(suite) != lines(plain) || strings.ContainsAny(suite.GitFolder(role), "/\n\"") {
			t.Errorf("a name breaks out in %q", suite.GitFolder(role))
		}
	}
	pipeline, _ := json.Marshal(suiteFor("id", "a", Table{Schema: "@utcNow()", Name: "a@{guid()}"}).pipeline(fabric.Item{}))
	if !strings.Contains(string(pipeline), `[["@@utcNow()","a@@{guid()}"]]`) {
		t.Errorf("a name is an expression in %s", pipeline)
	}
}

func TestAnExportedScheduleKeepsItsStart(t *testing.T) {
	timing, _ := timingOf(t, "daily", "UTC")
	first := GitSchedule(timing, nil)
	timing.Start = "2027-01-01T00:00:00Z"
	if again := GitSchedule(timing, first); string(again) != string(first) {
		t.Errorf("%s became %s", first, again)
	}
}

func TestOnlyAChangeOfMeaningNeedsAnUpdate(t *testing.T) {
	for _, c := range []struct {
		role     Role
		from, to string
		same     bool
	}{
		{Fix, "\n", "\r\n", true},
		{Fix, `"lakehouse": {`, `"lakehouse": {` + "\n" + `# META "known_lakehouses": [],`, true},
		{Pipeline, `"parameters": {`, `"lastPublishTime": "today", "parameters": {`, true},
		{Fix, `"default_lakehouse": "id"`, `"default_lakehouse": "other"`, false},
		{Fix, "dry_run = False", "dry_run = True", false},
		{Fix, "# META }", "# META", false},
		{Pipeline, `"isSequential": true`, `"isSequential": [true]`, false},
		{Pipeline, `"ifFalseActivities": []`, `"ifFalseActivities": [{}]`, false},
	} {
		wanted := suiteFor("id", "Sales").Content(c.role, fabric.Item{})
		stored := strings.ReplaceAll(string(wanted.Payload), c.from, c.to)
		if stored == string(wanted.Payload) || Holds([]fabric.Part{{Path: wanted.Path, Payload: []byte(stored)}}, wanted) != c.same {
			t.Errorf("%q in place of %q is misjudged", c.to, c.from)
		}
	}
}

package policy

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

const momentLayout = "2006-01-02 15:04 -07"

func moment(t *testing.T, text string) time.Time {
	at, err := time.Parse(momentLayout, text)
	deltatest.Must(t, err)
	return at
}

// In 2026, Oslo's clocks skip from 02:00 to 03:00 on 29 March, and go back from 03:00 to 02:00 on 25 October.
func TestNextRun(t *testing.T) {
	for _, test := range []struct{ schedule, after, want string }{
		{"30 2 * * *", "2026-01-10 01:29 +00", "2026-01-10 02:30 +01"},
		{"30 2 * * *", "2026-01-10 02:30 +01", "2026-01-11 02:30 +01"},
		{"30 2 * * *", "2026-03-28 12:00 +01", "2026-03-29 03:00 +02"},
		{"30 2 * * *", "2026-03-29 03:00 +02", "2026-03-30 02:30 +02"},
		{"30 2 * * *", "2026-10-24 12:00 +02", "2026-10-25 02:30 +02"},
		{"30 2 * * *", "2026-10-25 02:30 +02", "2026-10-26 02:30 +01"},
		{"30 2 * * *", "2026-10-25 02:10 +01", "2026-10-26 02:30 +01"},
		{"0 1 * * 7", "2026-01-05 00:00 +01", "2026-01-11 01:00 +01"},
		{"0 1 * * 6-7", "2026-01-10 02:00 +01", "2026-01-11 01:00 +01"},
		{"0 1 * * MON", "2026-01-10 02:00 +01", "2026-01-12 01:00 +01"},
		{"0 0 29 2 *", "2026-01-10 02:00 +01", "2028-02-29 00:00 +01"},
		{"0 12 * * *", "2044-12-31 02:00 +01", "2044-12-31 12:00 +01"},
		{"Daily", "2026-01-10 02:00 +01", "2026-01-11 00:00 +01"},
		{"every 6 hours", "2026-03-29 01:00 +01", "2026-03-29 08:00 +02"},
	} {
		file := mustRead(t, "time_zone: Europe/Oslo\nschedule: "+test.schedule)
		deltatest.Equal(t, test.schedule+" after "+test.after, file.NextRun(moment(t, test.after)).Format(momentLayout), test.want)
	}
	deltatest.Equal(t, "without a schedule", Calendar{}.NextRun(time.Now()), time.Time{})
}

func TestWindows(t *testing.T) {
	const nightsAndWeekends = "[{days: mon-fri, from: '22:00', to: '05:00'}, {days: sat-sun}]"
	for _, test := range []struct{ windows, now, want string }{
		{nightsAndWeekends, "2026-01-05 04:00 +01", "opens 2026-01-05 22:00 +01"},
		{nightsAndWeekends, "2026-01-05 22:00 +01", "until 2026-01-06 05:00 +01"},
		{nightsAndWeekends, "2026-01-06 03:59 +00", "until 2026-01-06 05:00 +01"},
		{nightsAndWeekends, "2026-01-06 05:00 +01", "opens 2026-01-06 22:00 +01"},
		{nightsAndWeekends, "2026-03-27 23:00 +01", "until 2026-03-30 00:00 +02"},
		{"[{days: sun, from: '02:10', to: '02:50'}]", "2026-03-22 03:00 +01", "opens 2026-04-05 02:10 +02"},
		{"[{days: fri-mon}]", "2026-01-09 00:00 +01", "until 2026-01-13 00:00 +01"},
		{"[{days: daily}]", "2026-01-09 00:00 +01", "always"},
		{"[]", "2026-01-09 00:00 +01", "always"},
	} {
		file, now, got := mustRead(t, "time_zone: Europe/Oslo\nwindows: "+test.windows), moment(t, test.now), "always"
		if until, open := file.InWindow(now); !open {
			got = "opens " + file.NextWindow(now).Format(momentLayout)
		} else if !until.IsZero() {
			got = "until " + until.Format(momentLayout)
		}
		deltatest.Equal(t, test.windows+" at "+test.now, got, test.want)
	}
}

func TestAWindowIsOpenWhenTheClockSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Kiritimati", "utc"} {
		file := mustRead(t, "windows: [{days: wed-sun, from: 9pm, to: '05:30'}]\ntime_zone: "+zone)
		for range 400 {
			now := time.Unix(1_767_225_600+random.Int64N(20*365*86400), 0).In(file.Zone)
			minute := now.Hour()*60 + now.Minute()
			opensOn := func(weekday time.Weekday) bool { return weekday != time.Monday && weekday != time.Tuesday }
			want := minute >= 21*60 && opensOn(now.Weekday()) || minute < 5*60+30 && opensOn((now.Weekday()+6)%7)
			if _, open := file.InWindow(now); open != want {
				t.Fatalf("%s: open is %v", now, open)
			}
		}
	}
}

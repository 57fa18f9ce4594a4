package policy

import (
	"cmp"
	"time"
	_ "time/tzdata" // Windows and bare containers have no zone files.

	"github.com/robfig/cron/v3"
)

const (
	day        = 24 * time.Hour
	daysInWeek = 7
)

// Calendar says when runs start, and when tables may be changed.
type Calendar struct {
	// Zone is nil for UTC.
	Zone     *time.Location
	Schedule Schedule
	// Windows is empty if tables may be changed at any time.
	Windows []Window
}

// Schedule is an interval or a cron expression. Its zero value is no schedule.
type Schedule struct {
	// Text is the schedule as the user wrote it.
	Text string
	// Every is zero for a cron expression.
	Every time.Duration
	cron  cron.Schedule
}

// Window is a range of times on some days of the week.
type Window struct {
	// Days are those on which it opens, by time.Weekday.
	Days [daysInWeek]bool
	// From and To are times of day. If To is not later than From, the window closes on the next day.
	From, To time.Duration
}

// NextRun returns the first scheduled time after a moment, or the zero time if there is no schedule.
func (c Calendar) NextRun(after time.Time) time.Time {
	switch {
	case c.Schedule.Every > 0:
		return after.Add(c.Schedule.Every).In(c.zone())
	case c.Schedule.cron == nil:
		return time.Time{}
	}
	// Cron runs on wall-clock time, so that a daylight saving change neither skips a daily run nor repeats it.
	for clock := c.Schedule.cron.Next(c.clockAt(after)); !clock.IsZero(); clock = c.Schedule.cron.Next(clock) {
		if next := c.momentOf(clock); next.After(after) {
			return next
		}
	}
	return time.Time{}
}

// InWindow reports whether tables may be changed at a moment, and until when. That time is zero if there is no end.
func (c Calendar) InWindow(now time.Time) (until time.Time, open bool) {
	if len(c.Windows) == 0 {
		return time.Time{}, true
	}
	until = now
	for extended := true; extended; { // Windows that touch or overlap are one.
		extended = false
		for opens, closes := range c.spans(now) {
			if !opens.After(until) && closes.After(until) {
				until = closes
				extended = true
				open = true
			}
		}
	}
	if !open || until.Sub(now) > (daysInWeek+1)*day {
		return time.Time{}, open
	}
	return until, true
}

// NextWindow returns the first moment, from now on, at which tables may be changed.
func (c Calendar) NextWindow(now time.Time) (next time.Time) {
	if _, open := c.InWindow(now); open {
		return now
	}
	for opens, closes := range c.spans(now) {
		if opens.After(now) && closes.After(opens) && (next.IsZero() || opens.Before(next)) {
			next = opens
		}
	}
	return next
}

// RunsByWindow returns the first run after a moment that starts inside a window, and the first that starts outside.
// Either is the zero time if there is none in a year, or in a week's worth of runs a minute apart.
func (c Calendar) RunsByWindow(after time.Time) (inside, outside time.Time) {
	end := after.AddDate(1, 0, 0)
	next := c.NextRun(after)
	for range daysInWeek * day / time.Minute {
		if next.IsZero() {
			break
		}
		if _, open := c.InWindow(next); open {
			inside = cmp.Or(inside, next)
		} else {
			outside = cmp.Or(outside, next)
		}
		next = c.NextRun(next)
		if next.After(end) || !inside.IsZero() && !outside.IsZero() {
			break
		}
	}
	return inside, outside
}

// spans yields the times at which windows open and close, from the day before a moment to two weeks after it. One week
// is not enough, since a daylight saving change can skip a whole window.
func (c Calendar) spans(now time.Time) func(yield func(opens, closes time.Time) bool) {
	return func(yield func(opens, closes time.Time) bool) {
		today := c.clockAt(now).Truncate(day)
		for offset := -1; offset <= 2*daysInWeek; offset++ {
			midnight := today.AddDate(0, 0, offset)
			for _, window := range c.Windows {
				to := window.To
				if to <= window.From {
					to += day
				}
				if window.Days[midnight.Weekday()] && !yield(c.momentOf(midnight.Add(window.From)), c.momentOf(midnight.Add(to))) {
					return
				}
			}
		}
	}
}

func (c Calendar) zone() *time.Location { return cmp.Or(c.Zone, time.UTC) }

// clockAt returns the zone's wall-clock time at a moment. It is expressed in UTC, where every day has 24 hours.
func (c Calendar) clockAt(moment time.Time) time.Time {
	_, offset := moment.In(c.zone()).Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

// momentOf returns the first moment at which the zone's clocks show a time, or jump past it.
// ZoneBounds is no help here: on the last day of a leap year it may return an end that has passed.
func (c Calendar) momentOf(clock time.Time) time.Time {
	byOffsetAt := func(moment time.Time) time.Time { return clock.Add(moment.Sub(c.clockAt(moment))).In(c.zone()) }
	moment := byOffsetAt(clock.Add(-day))
	if c.clockAt(moment).Equal(clock) {
		return moment
	}
	moment = byOffsetAt(clock.Add(day))
	for c.clockAt(moment).Before(clock) {
		moment = moment.Add(time.Minute)
	}
	return moment
}

package policy

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const longestMonth = 31

// ParseSchedule parses a schedule as the policy file writes it: five cron fields, or an interval.
func ParseSchedule(text string) (Schedule, error) { return parseSchedule(strings.TrimSpace(text)) }

// Recurrence is a cron expression split into its parts, for a scheduler that does not take cron expressions.
type Recurrence struct {
	// Times are the times of day, in order.
	Times []time.Duration
	// A run starts on any day that is in Weekdays or MonthDays, or on every day if both are empty.
	Weekdays, MonthDays []int
	EveryMonth          bool
}

// Recurrence returns the parts of a cron expression, or the zero value for an interval.
func (s Schedule) Recurrence() (r Recurrence) {
	spec, isCron := s.cron.(*cron.SpecSchedule)
	if !isCron {
		return r
	}
	for _, hour := range valuesOf(spec.Hour) {
		for _, minute := range valuesOf(spec.Minute) {
			r.Times = append(r.Times, time.Duration(hour*60+minute)*time.Minute)
		}
	}
	r.EveryMonth = len(valuesOf(spec.Month)) == 12

	// Beside a restricted field of days, * adds no day, but a full range such as 1-31 adds them all. Both have the
	// same values, so the schedule itself is asked.
	weekdays, monthDays := valuesOf(spec.Dow), valuesOf(spec.Dom)
	switch {
	case len(weekdays) < daysInWeek && len(monthDays) < longestMonth:
		r.Weekdays = weekdays
		r.MonthDays = monthDays
	case runsEveryDay(*spec):
	case len(weekdays) < daysInWeek:
		r.Weekdays = weekdays
	default:
		r.MonthDays = monthDays
	}
	return r
}

// valuesOf returns the values in a cron field, which is a bit set.
func valuesOf(field uint64) (values []int) {
	for value := range 60 {
		if field>>value&1 == 1 {
			values = append(values, value)
		}
	}
	return values
}

// runsEveryDay reports whether a schedule's days include every day of a January, whatever its own months are.
func runsEveryDay(spec cron.SpecSchedule) bool {
	spec.Month = 1 << time.January
	for date := 1; date <= longestMonth; date++ {
		midnight := time.Date(2001, time.January, date, 0, 0, 0, 0, time.UTC)
		if next := spec.Next(midnight.Add(-time.Second)); !next.Truncate(day).Equal(midnight) {
			return false
		}
	}
	return true
}

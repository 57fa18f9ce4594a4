package policy

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// ParseSchedule reads one as the policy file has it.
func ParseSchedule(text string) (Schedule, error) { return parseSchedule(strings.TrimSpace(text)) }

// Recurrence is a cron expression taken apart, for a scheduler that takes none.
type Recurrence struct {
	// Times are what the clock shows, in order.
	Times []time.Duration
	// A run starts on any day that is in Weekdays or MonthDays, or on every day if both are empty.
	Weekdays, MonthDays []int
	EveryMonth          bool
}

// Recurrence is zero for an interval.
func (s Schedule) Recurrence() (r Recurrence) {
	spec, isCron := s.cron.(*cron.SpecSchedule)
	if !isCron {
		return r
	}
	const star = 1 << 63 // The library's mark of a field that was a plain *.
	members := func(field uint64) (values []int) {
		for value := range 60 {
			if field>>value&1 == 1 {
				values = append(values, value)
			}
		}
		return values
	}
	for _, hour := range members(spec.Hour) {
		for _, minute := range members(spec.Minute) {
			r.Times = append(r.Times, time.Duration(hour*60+minute)*time.Minute)
		}
	}
	if spec.Dow&star == 0 {
		r.Weekdays = members(spec.Dow)
	}
	if spec.Dom&star == 0 {
		r.MonthDays = members(spec.Dom)
	}
	if len(r.Weekdays) == daysInWeek || len(r.MonthDays) == 31 {
		r.Weekdays, r.MonthDays = nil, nil
	}
	r.EveryMonth = len(members(spec.Month)) == 12
	return r
}

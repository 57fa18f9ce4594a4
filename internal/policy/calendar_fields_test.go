package policy

import (
	"fmt"
	"testing"

	"github.com/laketune/laketune/internal/delta/deltatest"
)

func TestRecurrenceFollowsCronsRuleForTheTwoFieldsOfDays(t *testing.T) {
	for text, want := range map[string]string{
		"0 2 * * *":      "[] [] true",
		"0 2 * * 1-5":    "[1 2 3 4 5] [] true",
		"0 2 ? * sun":    "[0] [] true",
		"0 0 1,15 * *":   "[] [1 15] true",
		"0 2 */10 * *":   "[] [1 11 21 31] true",
		"0 2 1 * mon":    "[1] [1] true",
		"0 2 1-31 * mon": "[] [] true",
		"0 2 1 * 0-6":    "[] [] true",
		"59 23 * 6 *":    "[] [] false",
		"0 2 * 6 sat":    "[6] [] false",
	} {
		schedule, err := ParseSchedule(text)
		deltatest.Must(t, err)
		r := schedule.Recurrence()
		deltatest.Equal(t, text, fmt.Sprint(r.Weekdays, r.MonthDays, r.EveryMonth), want)
	}
}

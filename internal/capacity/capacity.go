// Package capacity diagnoses, from the list of Spark sessions, why a Fabric capacity refuses or queues work, and which
// SKU or schedule would avoid it. It does no I/O.
package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/finding"
)

// Check is one diagnosis of a capacity's sessions.
type Check = finding.Check[*study, finding.Finding]

// Checks lists every check.
var Checks = []*Check{queueFull, coresExhausted, capacityThrottling, idleSessions, slowStarts, capacitySize, staggeredStarts}

// LongestPeriod limits the time that is studied.
const LongestPeriod = 31 * 24 * time.Hour

// Options hold what the list of sessions does not show. A zero field means the default.
type Options struct {
	// SKU may be empty, or one whose limits are not published.
	SKU string
	// AutoscaleCU is the maximum of autoscale billing, which then takes the place of the SKU.
	AutoscaleCU int64
	// NoJobBurst keeps one job within the SKU's base cores.
	NoJobBurst bool
	// Conservative makes every session reserve its maximum.
	Conservative bool
	// SessionCores is the size assumed for a session that the list has no size for.
	SessionCores int64
	// Now is when the list was taken. The default is the latest time in it.
	Now    time.Time
	Period time.Duration
	// Refusals holds the times of HTTP 430s that the list does not show.
	Refusals []time.Time
	// MaxDelay is the longest that a start may be delayed, and Window is the length of the quiet window.
	MaxDelay, Window time.Duration
}

// Report is the result of a study.
type Report struct {
	Findings []finding.Finding `json:"findings"`
	// Limits is nil if they are unknown.
	Limits      *Limits   `json:"limits"`
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Sessions    int       `json:"sessions"`
	PeakCores   int64     `json:"peak_cores"`
	PeakWaiting int64     `json:"peak_waiting"`
	// DailyCUHours is what Spark used in its busiest 24 hours.
	DailyCUHours float64   `json:"daily_cu_hours"`
	Timeline     []Moment  `json:"timeline"`
	Refusals     []Refusal `json:"refusals"`
	Idle         []Idle    `json:"idle_sessions"`
	Replays      []Replay  `json:"replays"`
	// The smallest SKUs that fit: as submitted, with staggered starts, and with every session at its maximum.
	// Each is nil if none does.
	Smallest          *string `json:"smallest_sku"`
	SmallestStaggered *string `json:"smallest_sku_staggered"`
	SmallestAtMaximum *string `json:"smallest_sku_at_maximum"`
	// Schedule is one that makes the sessions fit the current capacity, or else SmallestStaggered. It may be nil.
	Schedule *Schedule `json:"schedule"`
	Quiet    *Quiet    `json:"quiet_window"`
	// Notes say what was assumed, and what cannot be seen.
	Notes []string `json:"notes"`
}

// study holds the sessions and everything that the checks derive from them.
type study struct {
	Options
	Report
	sessions []Session
	// cores is what the running sessions asked for, and grown is the most that they can have grown to.
	cores, grown curve
	// waiting counts the sessions that had not started, and queued those of them that can have been in the queue.
	waiting, queued curve
	// present is the replay on the current capacity, or nil if its limits are unknown.
	present *Replay
}

// Study runs every check on some sessions, and returns the report.
func Study(sessions []Session, options Options) (Report, error) {
	s := &study{Options: options, Report: Report{Notes: []string{}}}
	s.MaxDelay = cmp.Or(s.MaxDelay, DefaultMaxDelay)
	s.Window = cmp.Or(s.Window, DefaultWindow)
	s.selectSessions(sessions)
	if len(s.sessions) == 0 {
		return Report{}, errors.New("there is no Spark session in the period")
	}
	if !slices.ContainsFunc(s.sessions, func(session Session) bool {
		return session.Open || session.Refused || session.Ended.After(session.Submitted)
	}) {
		return Report{}, errors.New("the list does not say how long any session ran: add endDateTime or a duration")
	}
	s.findLimits()
	s.buildTimeline()
	s.judgeRefusals()
	s.findIdle()
	s.replayAll()
	s.findQuiet()
	s.note("The list shows neither other work on the capacity, such as SQL and Power BI, nor how far a session grew, " +
		"nor whether the capacity was throttled: see the Capacity Metrics app.")
	s.Findings = finding.RunAll(Checks, s)
	slices.SortStableFunc(s.Findings, func(a, b finding.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return s.Report, nil
}

func (s *study) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *study) findLimits() {
	limits, known := LimitsOf(s.SKU)
	switch {
	case s.AutoscaleCU > 0:
		s.Limits = new(autoscaleLimits(s.AutoscaleCU))
		s.note("Under autoscale billing there is no burst and no smoothing. The queue is taken to have no limit.")
	case known:
		s.Limits = new(limits.withJobBurst(!s.NoJobBurst))
	case s.SKU == "":
		s.note("The SKU is unknown, so nothing is compared with a limit: give --sku.")
	default:
		s.note("No Spark limits are known for %s, so nothing is compared with a limit.", s.SKU)
	}
}

// Clock formats a time in UTC, to the minute.
func Clock(at time.Time) string { return at.UTC().Format("2006-01-02 15:04") }

func only(found finding.Finding) []finding.Finding { return []finding.Finding{found} }

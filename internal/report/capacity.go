package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/capacity"
	"github.com/laketune/laketune/internal/units"
)

// maxListed limits each list of sessions on a terminal.
const maxListed = 15

func span(seconds float64) string { return units.Span(time.Duration(seconds * float64(time.Second))) }

// Capacity shows the load over time, what went wrong, and what would fit.
func (s *Screen) Capacity(result capacity.Report) {
	s.Heading(fmt.Sprintf("%s from %s to %s UTC", units.Count(result.Sessions, "session"), capacity.Clock(result.From), capacity.Clock(result.To)))
	if limits := result.Limits; limits != nil {
		s.Line("On %s: %s vCores in all, %s without burst, %s for one job; queue limit %s", limits.Name, limits.Cores, limits.BaseCores,
			limits.JobCores, optional(limits.Queue, number))
	}
	s.Line("")
	s.load(result)
	s.findingList(result.Findings)

	var rows [][]any
	for _, refusal := range result.Refusals {
		cause := optional(refusal.Cause, plain)
		if refusal.Cause != nil && !refusal.Certain {
			cause = "possibly " + cause
		}
		rows = append(rows, []any{capacity.Clock(refusal.Time), optional(refusal.Name, plain), refusal.Cores, refusal.Queued, cause})
	}
	s.shortList([]string{"REFUSED", "SESSION", ">VCORES IN USE", ">QUEUED", "CAUSE"}, rows)
	rows = nil
	for _, idle := range result.Idle {
		rows = append(rows, []any{idle.Name, idle.Workspace, idle.Cores, span(idle.Seconds), idle.ID})
	}
	s.shortList([]string{"POSSIBLY IDLE", "WORKSPACE", ">VCORES", ">OPEN FOR", "LIVY ID"}, rows)
	s.replays(result)
	if quiet := result.Quiet; quiet != nil {
		s.Line("")
		s.Line("Quiet window for maintenance: %s from %s UTC, with at most %s vCores in use on %s.", span(quiet.Seconds), bold(quiet.Start),
			quiet.PeakCores, units.Count(quiet.Days, "day"))
	}
	s.noteList(result.Notes)
}

// load charts the requested cores, the maximum that they may have grown to, and the capacity's limit if it is known.
func (s *Screen) load(result capacity.Report) {
	scale := int64(1)
	for _, moment := range result.Timeline {
		scale = max(scale, moment.MaxCores)
	}
	limit := scale + 1
	if result.Limits != nil {
		limit = result.Limits.Cores
		scale = max(scale, limit)
	}
	width := func(cores int64) int { return int((cores*barWidth + scale - 1) / scale) }
	var rows [][]any
	for _, moment := range result.Timeline {
		paint := green
		if limits := result.Limits; limits != nil && moment.Cores+capacity.NodeCores > limit {
			paint = red
		} else if limits != nil && moment.Cores > limits.BaseCores {
			paint = yellow
		}
		bar := []rune(strings.Repeat("█", width(moment.Cores)) + strings.Repeat("░", width(moment.MaxCores)-width(moment.Cores)) +
			strings.Repeat(" ", barWidth+1-width(moment.MaxCores)))
		if result.Limits != nil {
			bar[width(limit)] = '│'
		}
		rows = append(rows, []any{capacity.Clock(moment.From), moment.Cores, moment.MaxCores, moment.Waiting, paint(strings.TrimRight(string(bar), " "))})
	}
	s.grid([]string{"FROM", ">VCORES", ">AT MOST", ">WAITING", "█ asked for  ░ may grow  │ limit"}, rows)
}

// replays lists the replay on each SKU up to the first that fits, since all larger ones fit too.
func (s *Screen) replays(result capacity.Report) {
	var rows [][]any
	for _, replay := range result.Replays {
		verdict := red("no")
		if replay.Fits {
			verdict = green("yes")
		} else if replay.FitsStaggered {
			verdict = yellow("with staggered starts")
		}
		rows = append(rows, []any{replay.SKU, replay.Queued, replay.Refused, span(replay.LongestWait), units.Percent(replay.DailyShare), verdict})
		if replay.Fits {
			break
		}
	}
	s.shortList([]string{"REPLAY (ESTIMATE)", ">QUEUED", ">REFUSED", ">LONGEST WAIT", ">BUSIEST DAY", "FITS"}, rows)
	if grown := result.SmallestAtMaximum; result.Smallest != nil && (grown == nil || *grown != *result.Smallest) {
		s.Line("With every session at its maximum, the smallest SKU that fits is: %s", optional(grown, plain))
	}
	if result.Schedule == nil {
		return
	}
	rows = nil
	for _, delay := range result.Schedule.Delays {
		name := delay.Name
		if delay.Copy > 1 {
			name += fmt.Sprintf(" (parallel run %d)", delay.Copy)
		}
		rows = append(rows, []any{name, delay.Workspace, delay.Runs, capacity.Clock(delay.First), span(delay.Seconds)})
	}
	s.shortList([]string{"SCHEDULE FOR " + result.Schedule.SKU, "WORKSPACE", ">RUNS", "FIRST RUN", ">START LATER BY"}, rows)
}

func (s *Screen) shortList(titles []string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	s.Line("")
	s.grid(titles, rows[:min(len(rows), maxListed)])
	if more := len(rows) - maxListed; more > 0 {
		s.Line("%s", faint(fmt.Sprintf("and %d more: see --format json", more)))
	}
}

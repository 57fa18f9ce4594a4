package capacity

import (
	"cmp"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/units"
)

// Session is one row of the list. Its times are whole seconds, and zero if the session never got that far.
type Session struct {
	ID, Application, Name, Workspace, Capacity string
	Submitted, Started, Ended                  time.Time
	// Seen is the latest time that the row mentions.
	Seen time.Time
	// Open is set if it is still waiting or running, and Idle if the list says that it is doing nothing.
	Open, Idle bool
	// Refused is set if it ended with an HTTP 430.
	Refused bool
	// Queues is set for the kinds of work that wait when cores run out, and Interactive for a notebook that a person opened.
	Queues, Interactive bool
	// Shared marks high concurrency, Python a notebook without Spark, and Conservative a workspace that reserves maximums.
	Shared, Python, Conservative bool
	// Cores is what it asked for and MaxCores what it may grow to. Both are zero if the list does not say.
	Cores, MaxCores int64
}

func (s *Session) ran() bool { return !s.Started.IsZero() }

// admitted returns when the session stopped waiting: its start, or its end if it never ran.
func (s *Session) admitted() time.Time { return cmp.Or(s.Started, s.Ended) }

func (s *Session) length() time.Duration { return s.Ended.Sub(s.Started) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// selectSessions keeps the sessions of the period, in order and without duplicates, and fills in their missing ends and sizes.
func (s *study) selectSessions(listed []Session) {
	s.To = s.Now.UTC().Truncate(time.Second)
	if s.Now.IsZero() {
		for i := range listed {
			s.To = later(s.To, listed[i].Seen)
		}
		if slices.ContainsFunc(listed, func(session Session) bool { return session.Open }) {
			s.note("Open sessions are counted up to %s UTC, the latest time in the list; --as-of gives another.", Clock(s.To))
		}
	}
	start := s.To.Add(-min(cmp.Or(s.Period, LongestPeriod), LongestPeriod)).Truncate(time.Second)
	var outside, unsized, python, endless int
	s.sessions = make([]Session, 0, len(listed))
	for _, row := range distinct(listed) {
		session := *row
		if session.Open {
			session.Ended = s.To
		} else if session.Ended.IsZero() {
			session.Ended = later(session.Submitted, session.Started)
			if session.ran() && !session.Refused {
				endless++
			}
		}
		switch {
		case session.Ended.Before(start) || session.Submitted.After(s.To):
			outside++
			continue
		case session.Cores == 0 && session.Python:
			python++
			continue
		case session.Cores == 0:
			unsized++
			session.Cores = cmp.Or(s.SessionCores, NodeCores)
		}
		session.MaxCores = max(session.MaxCores, session.Cores)
		if s.Conservative || session.Conservative {
			session.Cores = session.MaxCores
		}
		session.Submitted = later(session.Submitted, start)
		session.Ended = earlier(session.Ended, s.To)
		if session.Refused && session.length() < time.Minute || session.Started.After(s.To) {
			session.Started = time.Time{}
		} else if session.ran() {
			session.Started = later(session.Started, start)
		}
		s.sessions = append(s.sessions, session)
	}
	s.sessions = mergeShared(s.sessions)
	s.Sessions = len(s.sessions)
	if s.Sessions > 0 {
		s.From = s.sessions[0].Submitted
	}
	noteCount := func(count int, format string, args ...any) {
		if count > 0 {
			s.note(format, append([]any{units.Count(count, "session")}, args...)...)
		}
	}
	noteCount(outside, "Left out: %s outside %s to %s UTC.", Clock(start), Clock(s.To))
	noteCount(python, "Left out: %s of Python notebooks, with no size.")
	noteCount(endless, "The list gives no end for %s, whose cores are therefore not counted.")
	noteCount(unsized, "The list gives no size for %s, so each counts as %d vCores; --session-cores gives another size.",
		cmp.Or(s.SessionCores, NodeCores))
}

// distinct returns the sessions in order. If overlapping lists hold one twice, it keeps the more recent row.
func distinct(listed []Session) (sessions []*Session) {
	type key struct {
		id, name  string
		submitted int64
	}
	places := map[key]int{}
	for i := range listed {
		session := &listed[i]
		at := key{session.ID, session.Name, session.Submitted.Unix()}
		if place, seen := places[at]; !seen || session.ID == "" {
			places[at] = len(sessions)
			sessions = append(sessions, session)
		} else if session.Seen.After(sessions[place].Seen) {
			sessions[place] = session
		}
	}
	slices.SortStableFunc(sessions, func(a, b *Session) int {
		if order := a.Submitted.Compare(b.Submitted); order != 0 {
			return order
		}
		return cmp.Or(a.admitted().Compare(b.admitted()), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return sessions
}

// mergeShared returns the sessions with the notebooks of each high-concurrency session merged, so that its cores count once.
func mergeShared(all []Session) []Session {
	sessions := all[:0]
	hosts := map[string]int{}
	for _, session := range all {
		if key := cmp.Or(session.Application, session.ID); session.Shared && session.ran() && key != "" {
			if place, seen := hosts[key]; seen {
				host := &sessions[place]
				host.Ended = later(host.Ended, session.Ended)
				host.Open = host.Open || session.Open
				continue
			}
			hosts[key] = len(sessions)
		}
		sessions = append(sessions, session)
	}
	return sessions
}

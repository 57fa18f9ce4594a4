package capacity

import (
	"slices"
	"time"
)

// Refusal is an HTTP 430 and its cause.
type Refusal struct {
	Time time.Time `json:"time"`
	// Name is the session's. It is nil for a refusal that the list does not show.
	Name *string `json:"name"`
	// Cause is the name of a check, or nil if the limits are unknown.
	Cause *string `json:"cause"`
	// Certain is set if the list alone accounts for the refusal.
	Certain bool  `json:"certain"`
	Cores   int64 `json:"cores_in_use"`
	Queued  int64 `json:"queued"`
}

// These are the causes of a refusal. Each is also the name of the check that reports it.
const (
	causeQueue      = "queue-full"
	causeCores      = "cores-exhausted"
	causeThrottling = "capacity-throttling"
)

func (s *study) judgeRefusals() {
	s.Report.Refusals = []Refusal{}
	for i := range s.sessions {
		if session := &s.sessions[i]; session.Refused {
			s.judge(session, &session.Name)
		}
	}
	for _, at := range s.Options.Refusals {
		if at.Before(s.From) || at.After(s.To) && !s.Now.IsZero() || at.After(s.To.Add(time.Hour)) {
			s.note("The list does not cover %s UTC, so the refusal at that time is not explained.", Clock(at))
			continue
		}
		// Only work that can queue is refused by a full queue, and this may have been such work.
		at = earlier(at.UTC(), s.To)
		queues := s.Limits != nil && !s.Limits.queueHasRoom(s.queued.at(at))
		s.judge(&Session{Submitted: at, Cores: max(s.SessionCores, NodeCores), Queues: queues}, nil)
	}
	slices.SortStableFunc(s.Report.Refusals, func(a, b Refusal) int { return a.Time.Compare(b.Time) })
	if len(s.Report.Refusals) == 0 && len(s.Options.Refusals) == 0 {
		s.note("No session in the list was refused. A refused one may leave no row: --at TIME explains an HTTP 430 at that time.")
	}
}

// judge records a session's refusal, with its likeliest cause.
func (s *study) judge(session *Session, name *string) {
	at := session.Submitted
	refusal := Refusal{Time: at, Name: name, Cores: s.cores.at(at), Queued: s.queued.at(at)}
	if limits := s.Limits; limits != nil {
		cause := causeThrottling
		queues := session.Queues && limits.queueHasRoom(0)
		switch {
		case session.Cores > limits.JobCores:
			cause = causeCores
			refusal.Certain = true
		case queues && !limits.queueHasRoom(refusal.Queued):
			cause = causeQueue
			refusal.Certain = true
		case queues: // It would have waited for cores, unless the capacity was throttled.
		case s.lackedCores(session, s.grown):
			cause = causeCores
			refusal.Certain = s.lackedCores(session, s.cores)
		}
		refusal.Cause = &cause
	}
	s.Report.Refusals = append(s.Report.Refusals, refusal)
}

func (s *study) refusedFor(cause string) (refusals []Refusal) {
	for _, refusal := range s.Report.Refusals {
		if refusal.Cause != nil && *refusal.Cause == cause {
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

package capacity

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

const (
	day        = 24 * time.Hour
	maxMoments = 32
)

// Moment holds the peaks of one step of the timeline.
type Moment struct {
	From     time.Time `json:"from"`
	Cores    int64     `json:"cores"`
	MaxCores int64     `json:"max_cores"`
	Waiting  int64     `json:"waiting"`
}

// curve is a level that changes in steps, at seconds since 1970.
type curve []step

// step is a point of a curve. Before sum is called, level is a change. Afterwards it is the level from this point on,
// and area is the area under the curve up to it.
type step struct{ at, level, area int64 }

func (c *curve) add(from, to time.Time, level int64) {
	if to.After(from) {
		*c = append(*c, step{at: from.Unix(), level: level}, step{at: to.Unix(), level: -level})
	}
}

func (c *curve) sum() {
	slices.SortFunc(*c, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	var summed curve
	var last step
	for _, change := range *c {
		if len(summed) > 0 && change.at == last.at {
			summed = summed[:len(summed)-1]
		}
		last = step{change.at, last.level + change.level, last.area + last.level*(change.at-last.at)}
		summed = append(summed, last)
	}
	*c = summed
}

// after returns the index of the first step after a time.
func (c curve) after(at int64) int {
	return sort.Search(len(c), func(i int) bool { return c[i].at > at })
}

func (c curve) stepAt(at int64) step {
	if i := c.after(at); i > 0 {
		return c[i-1]
	}
	return step{}
}

func (c curve) at(at time.Time) int64 { return c.stepAt(at.Unix()).level }

func (c curve) peak(from, to time.Time) int64 {
	peak := c.at(from)
	for i := c.after(from.Unix()); i < len(c) && c[i].at < to.Unix(); i++ {
		peak = max(peak, c[i].level)
	}
	return peak
}

// area returns the area under the curve between two times, such as core-seconds.
func (c curve) area(from, to int64) int64 {
	first, last := c.stepAt(from), c.stepAt(to)
	return last.area + last.level*(to-last.at) - first.area - first.level*(from-first.at)
}

// busiestDay returns the most CU-hours in any 24 hours. Such a day starts or ends at a step.
func (c curve) busiestDay() float64 {
	const seconds = int64(day / time.Second)
	var most int64
	for _, step := range c {
		most = max(most, c.area(step.at, step.at+seconds), c.area(step.at-seconds, step.at))
	}
	return float64(most) / 3600 / coresPerCU
}

// buildTimeline builds the curves and the timeline.
func (s *study) buildTimeline() {
	for _, session := range s.sessions {
		// An open session still counts in the last second.
		end, admitted := session.Ended, session.admitted()
		if session.Open {
			end = end.Add(time.Second)
			admitted = cmp.Or(session.Started, end)
		}
		if session.ran() {
			s.cores.add(session.Started, end, session.Cores)
			s.grown.add(session.Started, end, session.MaxCores)
		}
		if session.Refused && !session.ran() {
			continue
		}
		s.waiting.add(session.Submitted, admitted, 1)
		if session.Queues {
			s.queued.add(session.Submitted, admitted, 1)
		}
	}
	for _, c := range []*curve{&s.cores, &s.grown, &s.waiting, &s.queued} {
		c.sum()
	}
	s.DailyCUHours = s.cores.busiestDay()

	var length time.Duration
	for _, minutes := range []time.Duration{1, 5, 15, 30, 60, 180, 360, 720, 1440} {
		length = minutes * time.Minute
		if s.To.Sub(s.From.Truncate(length)) < maxMoments*length {
			break
		}
	}
	for from := s.From.Truncate(length); !from.After(s.To); from = from.Add(length) {
		to := from.Add(length)
		moment := Moment{from, s.cores.peak(from, to), s.grown.peak(from, to), s.waiting.peak(from, to)}
		s.Timeline = append(s.Timeline, moment)
		s.PeakCores = max(s.PeakCores, moment.Cores)
		s.PeakWaiting = max(s.PeakWaiting, moment.Waiting)
	}
}

// lackedCores reports whether the others left too few cores for a session when it was submitted, by one of the curves.
// Those that started in the same second count, since they were admitted first.
func (s *study) lackedCores(session *Session, cores curve) bool {
	return cores.at(session.Submitted)+session.Cores > s.Limits.Cores
}

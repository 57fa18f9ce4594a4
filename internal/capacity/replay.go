package capacity

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"
)

const (
	queueExpiry = int64(day / time.Second)
	// unknownLength stands in when no session in the list ran.
	unknownLength = 10 * time.Minute
)

// Replay is what would have become of the same sessions on one capacity.
type Replay struct {
	SKU string `json:"sku"`
	// Queued counts those that wait, and Refused those that meet an HTTP 430 or expire in the queue.
	Queued      int     `json:"queued"`
	Refused     int     `json:"refused"`
	LongestWait float64 `json:"longest_wait_seconds"`
	// DailyShare is the part of the capacity that Spark draws in its busiest 24 hours.
	DailyShare float64 `json:"daily_share"`
	Fits       bool    `json:"fits"`
	// FitsStaggered is set if it fits, or a schedule was found with which it does.
	FitsStaggered bool `json:"fits_staggered"`

	schedule *Schedule
}

// job is a session as a demand for cores, in seconds since 1970.
type job struct {
	*Session
	at, seconds, cores int64
}

// jobs gives a session that never ran the usual length of its item's runs. One that was tried again counts once.
func (s *study) jobs() (jobs []job) {
	var all []time.Duration
	lengths := map[item][]time.Duration{}
	for i := range s.sessions {
		if session := &s.sessions[i]; session.ran() {
			all, lengths[itemOf(session)] = append(all, session.length()), append(lengths[itemOf(session)], session.length())
		}
	}
	usual, otherwise := map[item]time.Duration{}, cmp.Or(median(all), unknownLength)
	for name, spans := range lengths {
		usual[name] = median(spans)
	}
	next := map[item]time.Time{}
	for i := range slices.Backward(s.sessions) {
		session := &s.sessions[i]
		length, again := session.length(), next[itemOf(session)]
		next[itemOf(session)] = session.Submitted
		if !session.ran() {
			length = cmp.Or(usual[itemOf(session)], otherwise)
			retried := again.After(session.Submitted) && again.Sub(session.Submitted) < length
			if !session.Open && (!session.Refused || retried) {
				continue
			}
		}
		jobs = append(jobs, job{session, session.Submitted.Unix(), max(int64(length/time.Second), 1), session.Cores})
	}
	slices.Reverse(jobs)
	return jobs
}

// item tells the runs of one notebook or job from those of others.
type item struct{ workspace, name string }

func itemOf(session *Session) item { return item{session.Workspace, session.Name} }

func busiestDayOf(jobs []job) float64 {
	var cores curve
	for _, job := range jobs {
		cores.add(time.Unix(job.at, 0), time.Unix(job.at+job.seconds, 0), job.cores)
	}
	cores.sum()
	return cores.busiestDay()
}

// running is a heap of jobs by their end.
type running []job

func (r running) Len() int           { return len(r) }
func (r running) Less(i, j int) bool { return r[i].at+r[i].seconds < r[j].at+r[j].seconds }
func (r running) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *running) Push(value any)    { *r = append(*r, value.(job)) }
func (r *running) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}

// replay admits jobs, which are in order of time, as Fabric would.
func replay(jobs []job, cuHours float64, limits Limits) Replay {
	result := Replay{SKU: limits.Name, DailyShare: limits.dailyShare(cuHours)}
	var active running
	var queue []job
	free := limits.Cores
	start := func(job job, at int64) {
		job.at, free = at, free-job.cores
		heap.Push(&active, job)
	}
	advance := func(until int64) {
		for len(active) > 0 && active[0].at+active[0].seconds <= until {
			done := heap.Pop(&active).(job)
			free += done.cores
			for now := done.at + done.seconds; len(queue) > 0; queue = queue[1:] {
				if wait := now - queue[0].at; wait > queueExpiry {
					result.Queued, result.Refused = result.Queued-1, result.Refused+1
				} else if queue[0].cores <= free {
					result.LongestWait = max(result.LongestWait, float64(wait))
					start(queue[0], now)
				} else {
					break
				}
			}
		}
	}
	for _, job := range jobs {
		switch advance(job.at); {
		case job.cores > limits.JobCores:
			result.Refused++
		case job.cores <= free && (len(queue) == 0 || !job.Queues):
			start(job, job.at)
		case job.Queues && limits.queueTakes(int64(len(queue))):
			result.Queued, queue = result.Queued+1, append(queue, job)
		default:
			result.Refused++
		}
	}
	advance(math.MaxInt64)
	result.Fits = result.Queued == 0 && result.Refused == 0 && result.DailyShare <= 1
	return result
}

func (s *study) replayAll() {
	jobs := s.jobs()
	grown := slices.Clone(jobs)
	for i := range grown {
		grown[i].cores = grown[i].MaxCores
	}
	cuHours, grownCUHours := busiestDayOf(jobs), busiestDayOf(grown)
	var roomy *Limits // the least on which nothing waited or was refused
	try := func(limits Limits) Replay {
		if roomy != nil && limits.Cores >= roomy.Cores && limits.JobCores >= roomy.JobCores {
			share := limits.dailyShare(cuHours)
			return Replay{SKU: limits.Name, DailyShare: share, Fits: share <= 1, FitsStaggered: share <= 1}
		}
		result := replay(jobs, cuHours, limits)
		if roomy == nil && result.Queued+result.Refused == 0 {
			roomy = &limits
		}
		if !result.Fits && result.DailyShare <= 1 {
			result.schedule = stagger(jobs, limits, s.MaxDelay)
		}
		result.FitsStaggered = result.Fits || result.schedule != nil
		return result
	}
	for _, limits := range SKUs {
		limits = limits.withJobBurst(!s.NoJobBurst)
		result := try(limits)
		if s.Replays = append(s.Replays, result); result.FitsStaggered && s.SmallestStaggered == nil {
			s.SmallestStaggered, s.Schedule = &limits.Name, result.schedule
		}
		if result.Fits && s.Smallest == nil {
			s.Smallest = &limits.Name
		}
		if s.SmallestAtMaximum == nil && limits.dailyShare(grownCUHours) <= 1 && replay(grown, grownCUHours, limits).Fits {
			s.SmallestAtMaximum = &limits.Name
		}
	}
	if s.Limits != nil {
		s.present = new(try(*s.Limits))
		s.Schedule = cmp.Or(s.present.schedule, s.Schedule)
	}
}

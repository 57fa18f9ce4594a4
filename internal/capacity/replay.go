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
	// unknownLength is assumed for every session if none in the list ran.
	unknownLength = 10 * time.Minute
)

// Replay is the simulated outcome of the same sessions on one capacity.
type Replay struct {
	SKU string `json:"sku"`
	// Queued counts those that wait, and Refused those that meet an HTTP 430 or expire in the queue.
	Queued      int     `json:"queued"`
	Refused     int     `json:"refused"`
	LongestWait float64 `json:"longest_wait_seconds"`
	// DailyShare is the fraction of the capacity that Spark uses in its busiest 24 hours.
	DailyShare float64 `json:"daily_share"`
	Fits       bool    `json:"fits"`
	// FitsStaggered is set if it fits, or a schedule was found with which it does.
	FitsStaggered bool `json:"fits_staggered"`

	schedule *Schedule
}

// job is a session's demand for cores. at is in seconds since 1970.
type job struct {
	*Session
	at, seconds, cores int64
}

// jobs returns the sessions' demands, in order of time. A session that never ran is assumed to take the median time of
// its item's runs. One that was refused and retried counts once.
func (s *study) jobs() (jobs []job) {
	var all []time.Duration
	lengths := map[item][]time.Duration{}
	for i := range s.sessions {
		if session := &s.sessions[i]; session.ran() {
			all = append(all, session.length())
			lengths[itemOf(session)] = append(lengths[itemOf(session)], session.length())
		}
	}
	usual := map[item]time.Duration{}
	otherwise := cmp.Or(median(all), unknownLength)
	for name, spans := range lengths {
		usual[name] = median(spans)
	}
	next := map[item]time.Time{}
	for i := range slices.Backward(s.sessions) {
		session := &s.sessions[i]
		length := session.length()
		again := next[itemOf(session)]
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

// item identifies a notebook or a job, across its runs.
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

// running is a heap of jobs, with the first to end on top.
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

// replay returns the outcome of admitting jobs by Fabric's rules. The jobs must be in order of time.
func replay(jobs []job, cuHours float64, limits Limits) Replay {
	result := Replay{SKU: limits.Name, DailyShare: limits.dailyShare(cuHours)}
	var active running
	var queue []job
	free := limits.Cores
	start := func(job job, at int64) {
		job.at = at
		free -= job.cores
		heap.Push(&active, job)
	}
	advance := func(until int64) {
		for len(active) > 0 && active[0].at+active[0].seconds <= until {
			done := heap.Pop(&active).(job)
			free += done.cores
			for now := done.at + done.seconds; len(queue) > 0; queue = queue[1:] {
				if wait := now - queue[0].at; wait > queueExpiry {
					result.Queued--
					result.Refused++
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
		advance(job.at)
		switch {
		case job.cores > limits.JobCores:
			result.Refused++
		case job.cores <= free && (len(queue) == 0 || !job.Queues):
			start(job, job.at)
		case job.Queues && limits.queueHasRoom(int64(len(queue))):
			result.Queued++
			queue = append(queue, job)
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
	var sufficient *Limits // the smallest capacity on which nothing waited or was refused
	try := func(limits Limits) Replay {
		if sufficient != nil && limits.Cores >= sufficient.Cores && limits.JobCores >= sufficient.JobCores {
			share := limits.dailyShare(cuHours)
			return Replay{SKU: limits.Name, DailyShare: share, Fits: share <= 1, FitsStaggered: share <= 1}
		}
		result := replay(jobs, cuHours, limits)
		if sufficient == nil && result.Queued+result.Refused == 0 {
			sufficient = &limits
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
		s.Replays = append(s.Replays, result)
		if result.FitsStaggered && s.SmallestStaggered == nil {
			s.SmallestStaggered = &limits.Name
			s.Schedule = result.schedule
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

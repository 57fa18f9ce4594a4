package eventlog

import (
	"math/rand/v2"
	"slices"
)

// maxSample is how many of a stage's tasks give exact quantiles. Beyond it they come from a uniform sample.
const maxSample = 1 << 15

// Spread is a distribution, with quantiles as Spark's history server takes them.
type Spread[N ~int64] struct {
	Min    N `json:"min"`
	P25    N `json:"p25"`
	Median N `json:"median"`
	P75    N `json:"p75"`
	P95    N `json:"p95"`
	Max    N `json:"max"`
}

// sample holds the successful tasks of a stage that is running.
type sample struct {
	tasks       []Task
	least, most Task
	seen        uint64
	random      rand.PCG
}

func (s *sample) add(task Task) {
	s.seen++
	if s.seen == 1 {
		s.least = task
	}
	s.least = Task{min(s.least.Duration, task.Duration), min(s.least.Bytes, task.Bytes), min(s.least.Records, task.Records)}
	s.most = Task{max(s.most.Duration, task.Duration), max(s.most.Bytes, task.Bytes), max(s.most.Records, task.Records)}
	if len(s.tasks) < maxSample {
		s.tasks = append(s.tasks, task)
	} else if at := s.random.Uint64() % s.seen; at < maxSample {
		s.tasks[at] = task
	}
}

func spreadOf[N ~int64](s *sample, figure func(Task) N) Spread[N] {
	values := make([]N, len(s.tasks))
	for i, task := range s.tasks {
		values[i] = figure(task)
	}
	slices.Sort(values)
	at := func(percent int) N { return values[len(values)*percent/100] }
	return Spread[N]{figure(s.least), at(25), at(50), at(75), at(95), figure(s.most)}
}

// computeSpreads turns the sample into spreads. Tasks that end later count only in the totals.
func (s *Stage) computeSpreads() {
	if s.sample != nil && s.sample.seen > 0 {
		s.Durations = spreadOf(s.sample, func(t Task) Millis { return t.Duration })
		s.Bytes = spreadOf(s.sample, func(t Task) int64 { return t.Bytes })
		s.Records = spreadOf(s.sample, func(t Task) int64 { return t.Records })
	}
	s.sample = nil
}

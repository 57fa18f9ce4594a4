// Package benchtest benchmarks hand-written code against the library or the plain Go that it replaces.
package benchtest

import (
	"testing"
	"time"
)

// minBatchTime is long enough for the system's CPU clock to measure a batch of calls.
const minBatchTime = 30 * time.Millisecond

// Variant is one implementation of an operation. Name is used in metric names, so it has no spaces.
type Variant struct {
	Name string
	Run  func()
}

// Compare reports the CPU time per call of own and of each alternative, and each alternative's time as a multiple of
// own's. It measures CPU time and lets the variants take turns, so that other load on the machine affects them equally.
func Compare(b *testing.B, own func(), alternatives ...Variant) {
	b.Helper()
	variants := append([]Variant{{Name: "own", Run: own}}, alternatives...)
	batchSizes := make([]int, len(variants))
	for i, variant := range variants {
		batchSizes[i] = 1
		for timeCalls(b, variant.Run, batchSizes[i]) < minBatchTime {
			batchSizes[i] *= 2
		}
	}
	totals := make([]time.Duration, len(variants))
	for b.Loop() {
		for i, variant := range variants {
			totals[i] += timeCalls(b, variant.Run, batchSizes[i])
		}
	}
	perCall := func(i int) float64 { return float64(totals[i]) / float64(b.N*batchSizes[i]) }
	b.ReportMetric(0, "ns/op") // Hides the wall time, which mixes all variants.
	for i, variant := range variants {
		b.ReportMetric(perCall(i), variant.Name+"-cpu-ns/op")
		if i > 0 {
			b.ReportMetric(perCall(i)/perCall(0), variant.Name+"/own")
		}
	}
}

// timeCalls returns the CPU time that the process uses while it calls run the given number of times.
func timeCalls(b *testing.B, run func(), calls int) time.Duration {
	start, err := cpuTime()
	Must(b, err)
	for range calls {
		run()
	}
	end, err := cpuTime()
	Must(b, err)
	return end - start
}

// Must stops the benchmark if err is not nil.
func Must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

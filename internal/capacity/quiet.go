package capacity

import (
	"cmp"
	"time"

	"github.com/laketune/laketune/internal/units"
)

const (
	// DefaultWindow is the default length of the quiet window.
	DefaultWindow = time.Hour
	quietStep     = 15 * time.Minute
)

// Quiet is the time of day at which Spark has had the least to do.
type Quiet struct {
	// Start is in UTC, such as "02:30".
	Start   string  `json:"start"`
	Seconds float64 `json:"seconds"`
	// Days is the number of days on which the list covers that time.
	Days      int     `json:"days"`
	PeakCores int64   `json:"peak_cores"`
	MeanCores float64 `json:"mean_cores"`

	// nearby is the work in the hour on each side, which breaks a tie.
	nearby int64
}

// findQuiet finds the quietest time of day, among those that the list covers.
func (s *study) findQuiet() {
	for offset := time.Duration(0); offset < day; offset += quietStep {
		first := s.From.Truncate(day).Add(offset)
		window := Quiet{Start: first.Format("15:04"), Seconds: s.Window.Seconds()}
		var area int64
		for from := first; !from.Add(s.Window).After(s.To); from = from.Add(day) {
			if to := from.Add(s.Window); !from.Before(s.From) {
				window.Days++
				window.PeakCores = max(window.PeakCores, s.cores.peak(from, to))
				area += s.cores.area(from.Unix(), to.Unix())
				window.nearby += s.cores.area(from.Add(-time.Hour).Unix(), to.Add(time.Hour).Unix())
			}
		}
		if window.Days == 0 {
			continue
		}
		window.MeanCores = float64(area) / window.Seconds / float64(window.Days)
		window.nearby /= int64(window.Days)
		if best := s.Quiet; best == nil || cmp.Or(cmp.Compare(window.PeakCores, best.PeakCores),
			cmp.Compare(window.MeanCores, best.MeanCores), cmp.Compare(window.nearby, best.nearby)) < 0 {
			s.Quiet = &window
		}
	}
	if s.Quiet != nil && s.Limits != nil && s.Quiet.PeakCores+NodeCores > s.Limits.Cores {
		s.note("Even the quietest window has had no room for another node, so maintenance on Spark may be refused in it.")
	}
	if covered := s.To.Sub(s.From); covered < day {
		s.note("The list covers only %s, so a busier or a quieter time of day may be missing.", units.Span(covered))
	}
}

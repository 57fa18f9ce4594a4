package plan

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/units"
)

// Budget bounds the work of a plan. A zero field sets no bound.
type Budget struct {
	// Bytes is the most that rewrites may read.
	Bytes int64
	Time  time.Duration
}

// Set reads a size or a span of time into the budget, and leaves the other bound as it is.
func (b *Budget) Set(text string) error {
	bytes, sizeErr := policy.ParseSize(text)
	span, timeErr := policy.ParseDuration(text)
	switch {
	case sizeErr == nil && timeErr == nil:
		return errors.New("m could be minutes or megabytes: write min or MB")
	case sizeErr == nil:
		b.Bytes = bytes
	case timeErr == nil && span > 0:
		b.Time = span
	case strings.Contains(text, ",") || timeErr == nil:
		return sizeErr
	default:
		return errors.New("expected a size such as 50GB or a time such as 30min, above zero")
	}
	return nil
}

func (b Budget) String() string {
	var bounds []string
	if b.Bytes > 0 {
		bounds = append(bounds, units.Size(b.Bytes))
	}
	if b.Time > 0 {
		bounds = append(bounds, b.Time.String())
	}
	return strings.Join(bounds, " and ")
}

// allowance is what is left of a budget.
type allowance struct{ bytes, seconds float64 }

// share gives how much of some work there is room for. One or more stands for all of it.
func (a *allowance) share(bytes int64, seconds float64) float64 {
	return max(0, min(a.bytes/float64(max(bytes, 1)), a.seconds/seconds))
}

func (a *allowance) spend(bytes int64, seconds float64) {
	a.bytes, a.seconds = a.bytes-float64(bytes), a.seconds-seconds
}

// Apply shares the budget out among ranked tables. It takes from them, and gives, the work that it has no room for.
func (b Budget) Apply(tables []Table) (over []Step) {
	room := allowance{cmp.Or(float64(b.Bytes), math.Inf(1)), cmp.Or(b.Time.Seconds(), math.Inf(1))}
	for i := range tables {
		var kept []Step
		for _, step := range tables[i].Steps {
			switch {
			case !step.Runs(), step.Rewrites() && !step.Delegated && len(step.work) == 0:
				kept = append(kept, step)
			case step.Rewrites() && step.Delegated: // Another engine's work cannot be divided.
				if room.share(step.Bytes, step.seconds()) < 1 {
					over = append(over, step)
					continue
				}
				room.spend(step.Bytes, step.seconds())
				kept = append(kept, step)
			case step.Rewrites():
				overhead, left := speedAt(step.Location).secondsPerStep, room
				left.spend(0, overhead)
				now, later := step.split(&left)
				if now.Files > 0 {
					kept, room = append(kept, now), left
				}
				if later.Files > 0 {
					over = append(over, later)
				}
			case step.seconds() <= room.seconds:
				room.spend(0, step.seconds())
				kept = append(kept, step)
			default:
				over = append(over, step)
			}
		}
		tables[i].Steps = kept
	}
	return over
}

package plan

import (
	"errors"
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

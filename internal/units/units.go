// Package units formats counts, sizes and lengths of time for people to read.
package units

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

// Count formats a number of things, such as "1 file" or "1,200 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Size formats a number of bytes, such as "128 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Number formats a whole number, such as "1,200".
func Number(n int64) string { return humanize.Comma(n) }

// Percent formats a share, such as "12%".
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Span formats a length of time in its largest unit that gives at least two, such as "90 seconds" or "3 days".
func Span(span time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if span >= 2*unit.length || span == unit.length {
			return Count(int64(math.Round(float64(span)/float64(unit.length))), unit.name)
		}
	}
	return Count(int64(math.Ceil(span.Seconds())), "second")
}

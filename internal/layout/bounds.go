package layout

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
)

// point is a value of a column, near enough to tell how files overlap. Strings are text, and all else a number.
type point struct {
	number float64
	text   string
}

func (p point) compare(other point) int {
	return cmp.Or(cmp.Compare(p.number, other.number), strings.Compare(p.text, other.text))
}

// bounds is what a file's statistics say of one column.
type bounds struct {
	min, max point
	// known is false where a reader cannot skip the file, and empty is set where it always can: all are null.
	known, empty bool
}

// isUnbounded reports whether some column has values but no bounds.
func (e extent) isUnbounded() bool {
	return slices.ContainsFunc(e.bounds, func(b bounds) bool { return !b.known && !b.empty })
}

func boundsOf(stats *delta.ColumnStats, kind delta.Kind, rows int64) bounds {
	lowest, hasMin := parsePoint(kind, stats.Min)
	highest, hasMax := parsePoint(kind, stats.Max)
	if hasMin && hasMax && lowest.compare(highest) <= 0 {
		return bounds{min: lowest, max: highest, known: true}
	}
	nulls, known := stats.NullCount()
	return bounds{empty: known && nulls == rows}
}

func parsePoint(kind delta.Kind, bound []byte) (point, bool) {
	value, ok := delta.ParseBound(kind, bound)
	if !ok {
		return point{}, false
	}
	switch kind {
	case delta.Boolean, delta.Binary: // Most writers log no bounds for these, so no estimate relies on them.
		return point{}, false
	case delta.String:
		return point{text: string(value.Bytes())}, true
	case delta.Date, delta.Timestamp, delta.TimestampNTZ: // The days between Spark's calendars hardly move an estimate.
		return point{number: float64(value.Time().UnixMilli())}, true
	}
	// An infinity counts as the furthest number, so that values between the bounds can be worked out.
	number := min(max(value.Float(), -math.MaxFloat64), math.MaxFloat64)
	return point{number: number}, !math.IsNaN(number)
}

// between returns the value at a fraction of the way from the minimum to the maximum.
func (b bounds) between(share float64, kind delta.Kind) point {
	if b.min == b.max {
		return b.min
	}
	if kind == delta.String {
		return point{text: min(max(textBetween(b.min.text, b.max.text, share), b.min.text), b.max.text)}
	}
	step := 0.0
	if kind >= delta.Byte && kind <= delta.Long {
		step = 1
	} else if kind == delta.Date {
		step = float64(24 * time.Hour / time.Millisecond)
	}
	number := b.min.number*(1-share) + (b.max.number+step)*share
	if step > 0 {
		number = math.Floor(number/step) * step
	}
	return point{number: min(max(number, b.min.number), b.max.number)}
}

// textBetween reads the first bytes in which two strings differ as numbers.
func textBetween(low, high string, share float64) string {
	common := 0
	for common < min(len(low), len(high)) && low[common] == high[common] {
		common++
	}
	number := func(text string) float64 {
		var head [4]byte
		copy(head[:], text[common:])
		return float64(binary.BigEndian.Uint32(head[:]))
	}
	return string(binary.BigEndian.AppendUint32([]byte(low[:common]), uint32(number(low)*(1-share)+number(high)*share)))
}

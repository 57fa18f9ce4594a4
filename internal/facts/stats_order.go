package facts

import (
	"bytes"
	"math"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
)

// exceeds reports whether one JSON value is surely above another, allowing for the ways in which writers shorten them.
// A value that is absent or unreadable, such as NaN, exceeds nothing and is exceeded by nothing.
func exceeds(kind delta.Kind, value, limit []byte) bool {
	if len(value) == 0 || len(limit) == 0 {
		return false
	}
	switch kind {
	case delta.Byte, delta.Short, delta.Integer, delta.Long, delta.Decimal, delta.Double, delta.Float:
		a, okA := delta.ParseBound(kind, value)
		b, okB := delta.ParseBound(kind, limit)
		return okA && okB && a.Compare(b) > 0 && isSureDifference(kind, a.Float(), b.Float())
	case delta.String:
		a, okA := delta.ParseBound(kind, value)
		b, okB := delta.ParseBound(kind, limit)
		return okA && okB && stringExceeds(a.Bytes(), b.Bytes())
	case delta.Date, delta.Timestamp, delta.TimestampNTZ:
		return timeExceeds(kind, value, limit)
	}
	return false
}

// isSureDifference reports whether two unequal numbers differ by more than their writer's spelling could explain.
func isSureDifference(kind delta.Kind, a, b float64) bool {
	if math.IsNaN(a) || math.IsInf(a, 0) || math.IsInf(b, 0) {
		return false
	}
	// Writers spell a float with either a float's digits or a double's.
	return kind != delta.Float || math.Nextafter32(float32(b), float32(a)) != float32(a)
}

// stringExceeds lets the limit stand for every string that starts with it, or with all of it but a closing character
// of the kind that Spark appends to a shortened maximum.
func stringExceeds(value, limit []byte) bool {
	if last, size := utf8.DecodeLastRune(limit); last == '\x7f' || last == utf8.RuneError || last == utf8.MaxRune {
		limit = limit[:len(limit)-size]
	}
	return bytes.Compare(value[:min(len(value), len(limit))], limit) > 0
}

func timeExceeds(kind delta.Kind, value, limit []byte) bool {
	inUTC := kind != delta.Timestamp || bytes.HasSuffix(value, []byte(`Z"`)) && bytes.HasSuffix(limit, []byte(`Z"`))
	if inUTC && len(value) == len(limit) && bytes.Compare(value, limit) <= 0 {
		return false
	}
	// Bounds are cut to the millisecond, and Spark drops the seconds of a time zone's offset.
	slack := time.Millisecond
	if !inUTC {
		slack = time.Minute
	}
	a, okA := unambiguousTime(kind, value)
	b, okB := unambiguousTime(kind, limit)
	return okA && okB && a.After(b.Add(slack))
}

// unambiguousTime returns false for a time up to 1900, which Spark's two calendars read differently, and for one whose
// zone is in doubt.
func unambiguousTime(kind delta.Kind, bound []byte) (time.Time, bool) {
	value, ok := delta.ParseBound(kind, bound)
	moment := value.Time()
	return moment, ok && value.HasZone() == (kind == delta.Timestamp) && moment.Year() > 1900
}

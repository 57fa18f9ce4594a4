package facts

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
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
		return numberExceeds(kind, delta.Unquote(value), delta.Unquote(limit))
	case delta.String:
		return value[0] == '"' && limit[0] == '"' && stringExceeds(delta.Unquote(value), delta.Unquote(limit))
	case delta.Date, delta.Timestamp, delta.TimestampNTZ:
		return timeExceeds(kind, delta.Unquote(value), delta.Unquote(limit))
	}
	return false
}

// maxExactDigits bounds the text that is compared exactly. A decimal has at most 38 digits.
const maxExactDigits = 80

func numberExceeds(kind delta.Kind, value, limit []byte) bool {
	a, errA := strconv.ParseFloat(string(value), 64)
	b, errB := strconv.ParseFloat(string(limit), 64)
	switch {
	case errA != nil || errB != nil || math.IsInf(a, 0) || math.IsInf(b, 0):
		return false
	case kind == delta.Float: // Writers spell a float with either a float's digits or a double's.
		return float32(a) > float32(b) && math.Nextafter32(float32(b), float32(a)) != float32(a)
	case a != b || kind == delta.Double || a == 0 || bytes.Equal(value, limit) || len(value)+len(limit) > 2*maxExactDigits:
		return a > b
	}
	exactA, okA := new(big.Rat).SetString(string(value))
	exactB, okB := new(big.Rat).SetString(string(limit))
	return okA && okB && exactA.Cmp(exactB) > 0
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
	inUTC := kind != delta.Timestamp || bytes.HasSuffix(value, []byte("Z")) && bytes.HasSuffix(limit, []byte("Z"))
	if inUTC && len(value) == len(limit) && bytes.Compare(value, limit) <= 0 {
		return false
	}
	// Bounds are cut to the millisecond, and Spark drops the seconds of a time zone's offset.
	slack := time.Millisecond
	if !inUTC {
		slack = time.Minute
	}
	a, okA := parseTime(kind, string(value))
	b, okB := parseTime(kind, string(limit))
	return okA && okB && a.After(b.Add(slack))
}

// parseTime refuses times up to 1900, which Spark's two calendars read differently, and those whose zone is in doubt.
func parseTime(kind delta.Kind, text string) (time.Time, bool) {
	moment, zoned, err := delta.ParseTime(text)
	return moment, err == nil && zoned == (kind == delta.Timestamp) && moment.Year() > 1900
}

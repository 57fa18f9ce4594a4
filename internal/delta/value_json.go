package delta

import (
	"bytes"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/jsonscan"
)

const (
	secondsPerDay = 24 * 60 * 60
	secondsLayout = "2006-01-02T15:04:05"
	millisLayout  = secondsLayout + ".000"
	microsLayout  = secondsLayout + ".000000"
)

// AppendJSON appends the value as a bound in a file's statistics. It appends nothing if the log cannot hold the value:
// binary data, text that is not UTF-8, or a time that is out of range.
//
// Timestamps keep their microseconds. Spark cuts them to milliseconds, but older delta-rs treats a bound as exact.
func (v Value) AppendJSON(out []byte) []byte { return v.appendJSON(out, microsLayout) }

func (v Value) appendJSON(out []byte, timestampLayout string) []byte {
	switch v.kind {
	case Boolean:
		return strconv.AppendBool(out, v.integer != 0)
	case Long:
		return strconv.AppendInt(out, v.integer, 10)
	case Decimal:
		return append(out, v.text...)
	case Double:
		return appendFloatJSON(out, v.float)
	case String:
		if utf8.Valid(v.text) {
			return jsonscan.AppendQuoted(out, v.text)
		}
	case Date:
		// A date in the year 0 would keep delta-rs from reading the table.
		return appendTimeJSON(out, v.Time(), 1, time.DateOnly, "")
	case Timestamp:
		// The year 0 holds the start of the year 1 east of Greenwich.
		return appendTimeJSON(out, v.Time(), 0, timestampLayout, "Z")
	case TimestampNTZ:
		return appendTimeJSON(out, v.Time(), 0, timestampLayout, "")
	}
	return out
}

// appendFloatJSON writes the digits of a double even for a float, so that the bound still holds if the column is
// widened. It spells infinities as Spark does, which every release of delta-rs reads.
func appendFloatJSON(out []byte, number float64) []byte {
	switch {
	case math.IsNaN(number):
		return append(out, `"NaN"`...)
	case math.IsInf(number, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(number, -1):
		return append(out, `"-Infinity"`...)
	}
	start := len(out)
	out = strconv.AppendFloat(out, number, 'g', -1, 64)
	// Readers take a bare "-0" for an integer and lose its sign.
	if !bytes.ContainsAny(out[start:], ".e") {
		out = append(out, ".0"...)
	}
	return out
}

func appendTimeJSON(out []byte, moment time.Time, firstYear int, layout, zone string) []byte {
	if year := moment.Year(); year < firstYear || year > 9999 {
		return out
	}
	out = moment.AppendFormat(append(out, '"'), layout)
	return append(append(out, zone...), '"')
}

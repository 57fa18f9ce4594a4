package rewrite

import (
	"encoding/json"
	"math"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

// encodeBounds returns a column's minimum and maximum as JSON values. Either is nil if the log cannot hold it.
func (r *statsRules) encodeBounds(leaf delta.StatsLeaf, column *parquet.Column, bounds *parquet.Bounds, calendar calendar) (low, high any) {
	if !bounds.Usable() {
		return nil, nil
	}
	kind := leaf.Type.Kind
	if kind == delta.String {
		prefix := r.prefixFor(bounds)
		return stringMin(bounds.Min, prefix), stringMax(bounds.Max, prefix)
	}
	lowest, hasLowest := delta.ValueFromParquet(kind, column, bounds.Min)
	highest, hasHighest := delta.ValueFromParquet(kind, column, bounds.Max)
	if !hasLowest || !hasHighest {
		return nil, nil
	}
	switch kind {
	case delta.Date:
		// Spark answers MIN and MAX from the log, so these are the dates that it reads.
		lowest = delta.TimeValue(kind, calendar.sparkDate(lowest.Time()))
		highest = delta.TimeValue(kind, calendar.sparkDate(highest.Time()))
	case delta.Timestamp:
		earliest, _ := calendar.readings(lowest.Time().UnixMicro())
		_, latest := calendar.readings(highest.Time().UnixMicro())
		lowest = delta.TimeValue(kind, time.UnixMicro(earliest))
		highest = delta.TimeValue(kind, time.UnixMicro(latest))
	case delta.Float, delta.Double:
		if highest.Float() == 0 && math.Signbit(highest.Float()) && r.inputs.hideNegativeZero(leaf) {
			highest = delta.DoubleValue(0)
		}
	}
	return boundJSON(lowest), boundJSON(highest)
}

// boundJSON returns a value's JSON, or nil if the log cannot hold it.
func boundJSON(value delta.Value) any {
	text := value.AppendJSON(nil)
	if len(text) == 0 {
		return nil
	}
	return json.RawMessage(text)
}

// sparkDate returns the date that Spark takes a stored date for.
func (c calendar) sparkDate(stored time.Time) time.Time {
	if !c.legacyDateTime || c.unversioned {
		return stored
	}
	return time.Unix(prolepticDay(stored.Unix()/secondsPerDay)*secondsPerDay, 0)
}

// readings returns the earliest and the latest time that any engine takes a stored timestamp for. Spark moves an old
// one by the days between the calendars, and by up to a day more for the history of a time zone.
func (c calendar) readings(micros int64) (earliest, latest int64) {
	const margin = 2 * parquet.MicrosPerDay
	// Times far before the year 0 have no bound in any case, and could overflow here.
	if !c.legacyTimestamps() || micros >= firstSharedMicro || micros < math.MinInt64/2 {
		return micros, micros
	}
	day := floorDivide(micros, parquet.MicrosPerDay)
	// The time zone decides on which side of the change of calendar a time near it falls.
	before, after := prolepticDay(day-1)-(day-1), prolepticDay(day+1)-(day+1)
	return micros + min(before, after, 0)*parquet.MicrosPerDay - margin, micros + max(before, after, 0)*parquet.MicrosPerDay + margin
}

// prolepticDay returns the day that has the same year, month and day of month as a day of the hybrid Julian calendar.
// A leap day that only the Julian calendar has becomes 1 March, as in Spark.
func prolepticDay(day int64) int64 {
	if day >= firstSharedDay {
		return day
	}
	// Years are counted from March, so that the leap day ends each cycle of four.
	const julianMarchOfYear0, daysPerCycle = -719470, 4*365 + 1
	cycle := floorDivide(day-julianMarchOfYear0, daysPerCycle)
	dayOfCycle := day - julianMarchOfYear0 - cycle*daysPerCycle
	year := min(dayOfCycle/365, 3)
	return time.Date(int(4*cycle+year), time.March, 1+int(dayOfCycle-365*year), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// cutCharacters returns at most count characters, and fewer if the text stops being UTF-8.
func cutCharacters(text []byte, count int) (head, rest []byte) {
	end := 0
	for ; count > 0; count-- {
		character, size := utf8.DecodeRune(text[end:])
		if character == utf8.RuneError && size <= 1 {
			break
		}
		end += size
	}
	return text[:end], text[end:]
}

// prefixFor returns Spark's 32 characters, or more where those would not tell files apart, as with URLs.
func (r *statsRules) prefixFor(bounds *parquet.Bounds) int {
	if r.prefix >= 0 {
		return r.prefix
	}
	const usual = 32
	return max(usual, bounds.TellingBytes())
}

func stringMin(value []byte, prefix int) any {
	head, _ := cutCharacters(value, prefix)
	return string(head)
}

// stringMax ends a shortened value with a character above the one that was cut. A plain prefix would hide rows.
func stringMax(value []byte, prefix int) any {
	for length := prefix; length <= 2*prefix; length++ {
		head, rest := cutCharacters(value, length)
		if len(rest) == 0 {
			return string(head)
		}
		for _, above := range []string{"\x7f", string(utf8.MaxRune)} {
			if string(rest[:min(len(rest), len(above))]) < above {
				return string(head) + above
			}
		}
	}
	return nil
}

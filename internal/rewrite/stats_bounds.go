package rewrite

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
)

const (
	// Spark cuts timestamps to milliseconds, but older delta-rs takes a bound for exact.
	timestampLayout = "2006-01-02T15:04:05.000000"
	microsPerDay    = secondsPerDay * 1_000_000
)

// The two zeros, as floatBound spells them.
const (
	positiveZero json.Number = "0.0"
	negativeZero json.Number = "-0.0"
)

// spellBounds returns a column's minimum and maximum as JSON values. Either is nil if the log cannot hold it.
func (r *statsRules) spellBounds(column delta.StatsLeaf, node *parquet.Node, bounds *parquet.Bounds, calendar calendar) (low, high any) {
	if !bounds.Usable() {
		return nil, nil
	}
	switch column.Type.Kind {
	case delta.String:
		prefix := r.prefixFor(bounds)
		return stringMin(bounds.Min, prefix), stringMax(bounds.Max, prefix)
	case delta.Timestamp:
		earliest, _ := calendar.readings(storedMicros(bounds.Min, node.Type))
		_, latest := calendar.readings(storedMicros(bounds.Max, node.Type))
		return timestampBound(earliest, "Z"), timestampBound(latest, "Z")
	}
	low, high = bound(bounds.Min, column.Type, node.Type, calendar), bound(bounds.Max, column.Type, node.Type, calendar)
	if high == negativeZero && r.inputs.hideNegativeZero(column) {
		high = positiveZero
	}
	return low, high
}

func bound(value []byte, of *delta.Type, physical parquet.PhysicalType, calendar calendar) any {
	switch of.Kind {
	case delta.Boolean:
		return value[0] != 0
	case delta.Byte, delta.Short, delta.Integer, delta.Long:
		return parquet.Integer(value)
	case delta.Float:
		// With a double's digits, so that the bound still holds if the column is widened.
		return floatBound(float64(parquet.View[float32](value)[0]))
	case delta.Double:
		return floatBound(parquet.View[float64](value)[0])
	case delta.Decimal:
		return json.Number(new(big.Rat).SetFrac(unscaled(value, physical), powerOfTen(of.Scale)).FloatString(of.Scale))
	case delta.Date:
		day := parquet.Integer(value)
		if calendar.legacyDateTime && !calendar.unversioned {
			day = prolepticDay(day) // Spark answers MIN and MAX from the log, so this is the date that it reads.
		}
		return dateBound(day)
	case delta.TimestampNTZ:
		return timestampBound(parquet.Integer(value), "")
	}
	return nil
}

// floatBound spells infinities as Spark does, which every release of delta-rs reads.
func floatBound(value float64) any {
	switch {
	case math.IsInf(value, 1):
		return "Infinity"
	case math.IsInf(value, -1):
		return "-Infinity"
	}
	// Always with a fraction or an exponent: readers take a bare "-0" for an integer and lose its sign.
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

// dateBound returns nil outside the years 1 to 9999, where delta-rs would fail to read the table.
func dateBound(day int64) any {
	date := time.Unix(day*secondsPerDay, 0).UTC()
	if date.Year() < 1 || date.Year() > 9999 {
		return nil
	}
	return date.Format(time.DateOnly)
}

// timestampBound returns nil unless the year has four digits. The year 0 holds the start of year 1 east of Greenwich.
func timestampBound(micros int64, zone string) any {
	moment := time.UnixMicro(micros).UTC()
	if moment.Year() < 0 || moment.Year() > 9999 {
		return nil
	}
	return moment.Format(timestampLayout) + zone
}

func storedMicros(value []byte, physical parquet.PhysicalType) int64 {
	if physical == parquet.Int96 {
		return parquet.Int96Micros(value)
	}
	return parquet.Integer(value)
}

// readings returns the earliest and the latest time that any engine takes a stored timestamp for. Spark moves an old
// one by the days between the calendars, and by up to a day more for the history of a time zone.
func (c calendar) readings(micros int64) (earliest, latest int64) {
	const margin = 2 * microsPerDay
	// Times far before the year 0 have no bound in any case, and could overflow here.
	if !c.legacyTimestamps() || micros >= firstSharedMicro || micros < math.MinInt64/2 {
		return micros, micros
	}
	day := floorDivide(micros, microsPerDay)
	// The time zone decides on which side of the change of calendar a time near it falls.
	before, after := prolepticDay(day-1)-(day-1), prolepticDay(day+1)-(day+1)
	return micros + min(before, after, 0)*microsPerDay - margin, micros + max(before, after, 0)*microsPerDay + margin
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

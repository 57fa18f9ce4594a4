package scan

import (
	"math"
	"slices"
	"time"

	"github.com/laketune/laketune/internal/parquet"
)

// Spark's footer keys.
const (
	keyVersion        = "org.apache.spark.version"
	keyLegacyDateTime = "org.apache.spark.legacyDateTime"
	keyLegacyINT96    = "org.apache.spark.legacyINT96"
	keyTimeZone       = "org.apache.spark.timeZone"

	// prolepticVersion tells Spark that a file's calendar is today's unless a legacy key says otherwise.
	prolepticVersion = "3.5.0"
)

// From these moments on the two calendars agree. Timestamps differ for longer, because of old time zone offsets.
var (
	firstSharedDay   = time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	firstSharedMicro = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

const secondsPerDay = 86_400

// Calendar says how Spark reads a file's old dates and timestamps. The zero value is the proleptic Gregorian calendar.
//
// Files are merged only with others of their calendar, and the output keeps it. Rebasing instead would depend on the
// writer's time zone rules, and would change what is seen by the engines that ignore these keys.
type Calendar struct {
	legacyDateTime bool // dates and INT64 timestamps are hybrid Julian
	legacyINT96    bool
	int96          bool // timestamps stay INT96, because Spark has a key and a setting for each physical type
	zone           string
	// unversioned is set if the footer names no Spark version. Spark then ignores the legacy keys, and goes by the
	// session's rebase modes: by default, Spark 3 fails on an old value and Spark 4 takes it as proleptic.
	unversioned bool
}

// calendarOf returns the calendar that a footer declares, without regard to whether the file has any old value.
func calendarOf(footer *parquet.Footer) Calendar {
	version, versioned := footer.KeyValues[keyVersion]
	_, dateTimeKey := footer.KeyValues[keyLegacyDateTime]
	_, int96Key := footer.KeyValues[keyLegacyINT96]
	// Spark compares versions as text.
	dateTime := dateTimeKey || versioned && version < "3.0.0"
	int96 := int96Key || versioned && version < "3.1.0"
	if versioned && !dateTime && !int96 {
		return Calendar{}
	}
	has := func(match func(*parquet.Column) bool) bool { return slices.ContainsFunc(footer.Schema.Columns, match) }
	hasINT96 := has(func(c *parquet.Column) bool { return c.Type == parquet.Int96 })
	hasINT64 := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalTimestamp })
	hasDates := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalDate })
	found := Calendar{legacyDateTime: dateTime && (hasDates || hasINT64), legacyINT96: int96 && hasINT96, unversioned: !versioned}
	if found == (Calendar{}) {
		return found
	}
	found.int96 = hasINT96
	if hasINT96 || hasINT64 {
		found.zone = footer.KeyValues[keyTimeZone]
	}
	return found
}

// IsCalendarKey reports whether a footer key is one of those that FooterKeys may return.
func IsCalendarKey(name string) bool {
	return name == keyVersion || name == keyLegacyDateTime || name == keyLegacyINT96 || name == keyTimeZone
}

// FooterKeys returns the keys with which a new file declares the calendar.
func (c Calendar) FooterKeys() map[string]string {
	keys := map[string]string{}
	if !c.unversioned {
		keys[keyVersion] = prolepticVersion
	}
	if c.legacyDateTime {
		keys[keyLegacyDateTime] = ""
	}
	if c.legacyINT96 {
		keys[keyLegacyINT96] = ""
	}
	if c.zone != "" {
		keys[keyTimeZone] = c.zone
	}
	return keys
}

func (c Calendar) legacyTimestamps() bool { return c.legacyINT96 || c.legacyDateTime && !c.int96 }

// isRebased reports whether Spark's choice of calendar applies to a stored leaf. Spark reads no nanoseconds.
func isRebased(stored *parquet.Node) bool {
	switch logical := stored.Logical; stored.Type {
	case parquet.Int32:
		return logical.Kind == parquet.LogicalDate
	case parquet.Int64:
		return logical.Kind == parquet.LogicalTimestamp && (logical.Unit == parquet.Millis || logical.Unit == parquet.Micros)
	default:
		return stored.Type == parquet.Int96
	}
}

// isOld reports whether the two calendars disagree on a value of a column that isRebased.
func isOld(column *parquet.Column, value []byte) bool {
	switch {
	case column.Type == parquet.Int96:
		return parquet.Int96Micros(value) < firstSharedMicro
	case column.Type == parquet.Int32:
		return parquet.Integer(value) < firstSharedDay
	case column.Logical.Unit == parquet.Millis:
		return parquet.Integer(value) < firstSharedMicro/1000
	}
	return parquet.Integer(value) < firstSharedMicro
}

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// SparkDate returns the date as which Spark reads a stored date.
func (c Calendar) SparkDate(stored time.Time) time.Time {
	if !c.legacyDateTime || c.unversioned {
		return stored
	}
	return time.Unix(prolepticDay(stored.Unix()/secondsPerDay)*secondsPerDay, 0)
}

// TimestampRange returns the earliest and the latest time as which any engine reads a stored timestamp. Spark moves
// an old one by the days between the calendars, and by up to a day more for the history of a time zone.
func (c Calendar) TimestampRange(micros int64) (earliest, latest int64) {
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

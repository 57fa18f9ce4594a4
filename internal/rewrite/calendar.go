package rewrite

import (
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
	// With no version at all, Spark 3 fails on dates before 1582.
	prolepticVersion = "3.5.0"
)

// From these moments on the two calendars agree. Timestamps differ for longer, because of old time zone offsets.
var (
	firstSharedDay   = time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	firstSharedMicro = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

const secondsPerDay = 86_400

// calendar says how Spark reads a file's old dates and timestamps. The zero value is the proleptic Gregorian calendar.
//
// Files are merged only with others of their calendar, and the output keeps it. Rebasing instead would depend on the
// writer's time zone rules, and would change what is seen by the engines that ignore these keys.
type calendar struct {
	legacyDateTime bool // dates and INT64 timestamps are hybrid Julian
	legacyINT96    bool
	int96          bool // timestamps stay INT96, because Spark has a key for each physical type
	zone           string
	unversioned    bool // Spark ignores the legacy keys in a file without a version
}

func calendarOf(footer *parquet.Footer) calendar {
	version, versioned := footer.KeyValues[keyVersion]
	_, dateTimeKey := footer.KeyValues[keyLegacyDateTime]
	_, int96Key := footer.KeyValues[keyLegacyINT96]
	// Spark compares versions as text.
	dateTime, int96 := dateTimeKey || versioned && version < "3.0.0", int96Key || versioned && version < "3.1.0"
	if !dateTime && !int96 {
		return calendar{}
	}
	has := func(match func(*parquet.Column) bool) bool { return slices.ContainsFunc(footer.Schema.Columns, match) }
	hasINT96 := has(func(c *parquet.Column) bool { return c.Type == parquet.Int96 })
	hasINT64 := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalTimestamp })
	hasDates := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalDate })
	found := calendar{legacyDateTime: dateTime && (hasDates || hasINT64), legacyINT96: int96 && hasINT96}
	if found == (calendar{}) {
		return found
	}
	found.int96, found.unversioned = hasINT96, !versioned
	if hasINT96 || hasINT64 {
		found.zone = footer.KeyValues[keyTimeZone]
	}
	return found
}

func (c calendar) footerKeys() map[string]string {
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

func (c calendar) legacyTimestamps() bool { return c.legacyINT96 || c.legacyDateTime && !c.int96 }

// prolepticDay gives the day that has the same year, month and day of month as a day of the hybrid Julian calendar.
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

func floorDivide(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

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
	int96          bool // timestamps stay INT96, because Spark has a key and a setting for each physical type
	zone           string
	// unversioned is set if the footer names no Spark version. Spark then ignores the legacy keys, and goes by the
	// session's rebase modes: by default, Spark 3 fails on an old value and Spark 4 takes it as proleptic.
	unversioned bool
}

// calendarOf returns the calendar that a footer declares, without regard to whether the file has any old value.
func calendarOf(footer *parquet.Footer) calendar {
	version, versioned := footer.KeyValues[keyVersion]
	_, dateTimeKey := footer.KeyValues[keyLegacyDateTime]
	_, int96Key := footer.KeyValues[keyLegacyINT96]
	// Spark compares versions as text.
	dateTime, int96 := dateTimeKey || versioned && version < "3.0.0", int96Key || versioned && version < "3.1.0"
	if versioned && !dateTime && !int96 {
		return calendar{}
	}
	has := func(match func(*parquet.Column) bool) bool { return slices.ContainsFunc(footer.Schema.Columns, match) }
	hasINT96 := has(func(c *parquet.Column) bool { return c.Type == parquet.Int96 })
	hasINT64 := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalTimestamp })
	hasDates := has(func(c *parquet.Column) bool { return c.Logical.Kind == parquet.LogicalDate })
	found := calendar{legacyDateTime: dateTime && (hasDates || hasINT64), legacyINT96: int96 && hasINT96, unversioned: !versioned}
	if found == (calendar{}) {
		return found
	}
	found.int96 = hasINT96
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

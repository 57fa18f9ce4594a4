package delta

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

const (
	secondsPerDay  = 24 * 60 * 60
	localLayout    = "2006-01-02T15:04:05.000"
	microsLayout   = localLayout + "000"
	maxDecimalSize = 38
)

// numRecords gives -1 unless the statistics have a count.
func numRecords(stats []byte) int64 {
	if count := leadingCount(stats, `{"numRecords":`); count >= 0 || len(stats) == 0 {
		return count
	}
	s := jsonscan.New(stats)
	for field := range s.Fields {
		if string(field) == "numRecords" {
			if count := s.Int(); s.Err() == nil && count >= 0 {
				return count
			}
		}
	}
	return -1
}

// leadingCount reads the count where nearly every writer puts it, or gives -1.
func leadingCount(stats []byte, prefix string) (count int64) {
	if len(stats) <= len(prefix) || string(stats[:len(prefix)]) != prefix {
		return -1
	}
	for i, c := range stats[len(prefix):] {
		switch {
		case c >= '0' && c <= '9' && i < 18:
			count = 10*count + int64(c-'0')
		case i > 0 && (c == ',' || c == '}'):
			return count
		default:
			return -1
		}
	}
	return -1
}

// appendBound spells a minimum or maximum from stats_parsed as JSON. It appends nothing for a bound that it cannot
// be sure of, such as a time before 1900 in a file whose calendar is unknown.
func appendBound(out []byte, kind *Type, column *parquet.Column, value []byte) []byte {
	if kind.Kind.isTime() && !isPortableTime(storedTime(column, value)) {
		return out
	}
	return appendProlepticBound(out, kind, column, value)
}

// appendProlepticBound is appendBound for a file that is known to use the proleptic Gregorian calendar.
func appendProlepticBound(out []byte, kind *Type, column *parquet.Column, value []byte) []byte {
	integer, isInteger := plainInteger(column, value)
	switch kind.Kind {
	case Boolean:
		if column.Type == parquet.Boolean {
			return strconv.AppendBool(out, integer != 0)
		}
	case String:
		if column.Type == parquet.ByteArray && utf8.Valid(value) {
			return jsonscan.AppendQuoted(out, value)
		}
	case Byte, Short, Integer, Long, Float, Double, Decimal:
		switch {
		case column.Logical.Kind == parquet.LogicalDecimal:
			return appendDecimal(out, column, value)
		case column.Type == parquet.Float || column.Type == parquet.Double:
			return appendFloat(out, kind.Kind, value)
		case isInteger:
			return strconv.AppendInt(out, integer, 10)
		}
	case Date, Timestamp, TimestampNTZ:
		return appendTime(out, kind.Kind, storedTime(column, value))
	}
	return out
}

func appendDecimal(out []byte, column *parquet.Column, value []byte) []byte {
	scale := column.Logical.Scale
	integer, isInteger := plainInteger(column, value)
	if len(value) == 0 || len(value) > maxDecimalSize || scale < 0 || scale > maxDecimalSize {
		return out
	}
	unscaled := big.NewInt(integer)
	if !isInteger {
		if unscaled.SetBytes(value); value[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
	}
	return append(out, new(big.Rat).SetFrac(unscaled, powerOfTen(scale)).FloatString(scale)...)
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// appendFloat gives a float the digits of a double, so that the bound still holds if the column is widened.
func appendFloat(out []byte, kind Kind, value []byte) []byte {
	number := float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	if len(value) == 8 {
		number = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	switch {
	case kind != Float && kind != Double:
		return out
	case math.IsNaN(number):
		return append(out, `"NaN"`...)
	case math.IsInf(number, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(number, -1):
		return append(out, `"-Infinity"`...)
	}
	return strconv.AppendFloat(out, number, 'e', -1, 64)
}

func (k Kind) isTime() bool { return k == Date || k == Timestamp || k == TimestampNTZ }

var beforeYearOne = time.Time{}.AddDate(-1, 0, 0)

// storedTime returns the time that a stored value stands for, or one before the year 1 if it is no time.
func storedTime(column *parquet.Column, value []byte) time.Time {
	moment := beforeYearOne
	switch integer, isInteger := plainInteger(column, value); {
	case column.Type == parquet.Int96:
		moment = time.UnixMicro(parquet.Int96Micros(value))
	case !isInteger:
	case column.Logical.Kind == parquet.LogicalDate:
		moment = time.Unix(integer*secondsPerDay, 0)
	case column.Logical.Unit == parquet.Millis:
		moment = time.UnixMilli(integer)
	case column.Logical.Unit == parquet.Micros:
		moment = time.UnixMicro(integer)
	case column.Logical.Unit == parquet.Nanos:
		moment = time.Unix(0, integer)
	}
	return moment.UTC()
}

// appendTime keeps microseconds, because older delta-rs takes a maximum for exact.
func appendTime(out []byte, kind Kind, moment time.Time) []byte {
	if moment.Year() < 1 || moment.Year() > 9999 {
		return out
	}
	layout := microsLayout
	switch {
	case kind == Date:
		layout = time.DateOnly
	case moment.Nanosecond()%int(time.Millisecond) == 0:
		layout = localLayout
	}
	out = moment.AppendFormat(append(out, '"'), layout)
	if kind == Timestamp {
		out = append(out, 'Z')
	}
	return append(out, '"')
}

// isPortableTime reports whether a value means the same in both of Spark's calendars and has a four-digit year.
func isPortableTime(moment time.Time) bool { return moment.Year() >= 1900 && moment.Year() <= 9999 }

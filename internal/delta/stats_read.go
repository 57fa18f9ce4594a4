package delta

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

const (
	secondsPerDay  = 24 * 60 * 60
	localLayout    = "2006-01-02T15:04:05.000"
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
// be sure of, which is always safe.
func appendBound(out []byte, kind *Type, column *parquet.Column, value []byte) []byte {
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
		return appendTime(out, kind.Kind, column, value)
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
	if math.IsNaN(number) || math.IsInf(number, 0) || kind != Float && kind != Double {
		return out
	}
	return strconv.AppendFloat(out, number, 'e', -1, 64)
}

func appendTime(out []byte, kind Kind, column *parquet.Column, value []byte) []byte {
	var moment time.Time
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
	if moment = moment.UTC(); !isPortableTime(moment) {
		return out
	}
	switch kind {
	case Date:
		return moment.AppendFormat(out, `"`+time.DateOnly+`"`)
	case Timestamp:
		return moment.AppendFormat(out, `"`+localLayout+`Z"`)
	}
	return moment.AppendFormat(out, `"`+localLayout+`"`)
}

// isPortableTime reports whether a value means the same in both of Spark's calendars and has a four-digit year.
func isPortableTime(moment time.Time) bool { return moment.Year() >= 1900 && moment.Year() <= 9999 }

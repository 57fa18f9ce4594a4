package delta

import (
	"time"

	"github.com/laketune/laketune/internal/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

// numRecords returns the row count in the statistics, or -1 if they have none.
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

// leadingCount reads the count where nearly every writer puts it, or returns -1.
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

// appendBound appends a minimum or maximum from stats_parsed as JSON. It appends nothing for a bound that it cannot
// be sure of, such as a time before 1900 in a file whose calendar is unknown.
func appendBound(out []byte, of *Type, column *parquet.Column, plain []byte) []byte {
	value, ok := ValueFromParquet(of.Kind, column, plain)
	// Before 1900, a stored time means something else in each of Spark's two calendars.
	if !ok || of.Kind.isTime() && value.Time().Year() < 1900 {
		return out
	}
	return appendAsLogged(out, value)
}

// appendProlepticBound is appendBound for a file that is known to use the proleptic Gregorian calendar.
func appendProlepticBound(out []byte, of *Type, column *parquet.Column, plain []byte) []byte {
	value, ok := ValueFromParquet(of.Kind, column, plain)
	if !ok {
		return out
	}
	return appendAsLogged(out, value)
}

// appendAsLogged writes a timestamp of whole milliseconds with three digits, as Spark logged it.
func appendAsLogged(out []byte, value Value) []byte {
	if time.Duration(value.nanos)%time.Millisecond == 0 {
		return value.appendJSON(out, millisLayout)
	}
	return value.AppendJSON(out)
}

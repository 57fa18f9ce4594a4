package delta

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/jsonscan"
)

// Value is a value of a primitive type, as statistics and partition values hold them. It is never null.
// It may share memory with the bytes that it was read from.
type Value struct {
	kind  Kind
	zoned bool
	nanos int32
	// integer holds an integer, a boolean as 0 or 1, or a time's seconds since 1970.
	integer int64
	// float holds a floating-point number, or the one that is nearest to an integer or a decimal.
	float float64
	// text holds a string, or the digits of a decimal.
	text []byte
}

// These errors complete a sentence that starts with the text.
var (
	errNotNumber  = errors.New("is not a number")
	errNotBoolean = errors.New("is neither true nor false")
	errNotSimple  = errors.New("is not of a primitive type")
)

// ParseValue reads a value as the protocol spells partition values. A number with a fraction or an exponent is read
// as a decimal even if its kind is an integer, since some writers log integers so.
func ParseValue(kind Kind, text []byte) (Value, error) {
	switch kind {
	case String, Binary:
		return Value{kind: kind, text: text}, nil
	case Boolean:
		flag, err := strconv.ParseBool(string(text))
		if err != nil {
			return Value{}, errNotBoolean
		}
		return booleanValue(flag), nil
	case Byte, Short, Integer, Long:
		number, err := strconv.ParseInt(string(text), 10, 64)
		if err != nil {
			return parseDecimal(text)
		}
		return integerValue(number), nil
	case Decimal:
		return parseDecimal(text)
	case Float:
		return parseFloat(text, 32)
	case Double:
		return parseFloat(text, 64)
	case Date, Timestamp, TimestampNTZ:
		moment, zoned, err := ParseTime(string(text))
		if err != nil {
			return Value{}, err
		}
		value := TimeValue(kind, moment)
		value.zoned = zoned
		return value, nil
	}
	return Value{}, errNotSimple
}

// ParseBound reads a minimum or a maximum from the JSON of a file's statistics. It returns false if the bound is
// absent or is no value of that kind.
func ParseBound(kind Kind, bound []byte) (Value, bool) {
	if len(bound) == 0 {
		return Value{}, false
	}
	if bound[0] == '"' {
		scanner := jsonscan.New(bound)
		bound = scanner.Text()
	} else if kind == String {
		return Value{}, false
	}
	value, err := ParseValue(kind, bound)
	return value, err == nil
}

func booleanValue(flag bool) Value {
	if flag {
		return Value{kind: Boolean, integer: 1, float: 1}
	}
	return Value{kind: Boolean}
}

func integerValue(number int64) Value {
	return Value{kind: Long, integer: number, float: float64(number)}
}

// DoubleValue returns a floating-point number as a Value.
func DoubleValue(number float64) Value { return Value{kind: Double, float: number} }

// TimeValue returns a Value of the kind Date, Timestamp or TimestampNTZ. A date is the moment's day in UTC.
func TimeValue(kind Kind, moment time.Time) Value {
	if kind == Date {
		moment = moment.Truncate(secondsPerDay * time.Second)
	}
	return Value{kind: kind, zoned: kind == Timestamp, integer: moment.Unix(), nanos: int32(moment.Nanosecond())}
}

func parseFloat(text []byte, bits int) (Value, error) {
	number, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return Value{}, errNotNumber
	}
	return DoubleValue(number), nil
}

func parseDecimal(text []byte) (Value, error) {
	nearest, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(nearest) || math.IsInf(nearest, 0) {
		return Value{}, errNotNumber
	}
	return Value{kind: Decimal, float: nearest, text: text}, nil
}

// ParseTime reads a date or a timestamp as bounds and partition values spell it. One with no zone is taken as UTC.
func ParseTime(text string) (moment time.Time, zoned bool, err error) {
	if len(text) <= len(time.DateOnly) {
		moment, err = parseDate(text)
		return moment, false, err
	}
	text = strings.Replace(text, " ", "T", 1)
	zoned = strings.ContainsAny(text[len(time.DateOnly):], "Z+-")
	layout := secondsLayout
	if zoned {
		layout = time.RFC3339
	}
	moment, err = time.Parse(layout, text)
	return moment, zoned, err
}

// parseDate tries RFC 3339 first, for which time.Parse has a fast path.
func parseDate(text string) (time.Time, error) {
	date, err := time.Parse(time.RFC3339, text+"T00:00:00Z")
	if err != nil {
		return time.Parse(time.DateOnly, text)
	}
	return date, nil
}

// Float returns a number as the nearest float64, and a boolean as 0 or 1.
func (v Value) Float() float64 { return v.float }

// Bytes returns the content of a string or a binary value.
func (v Value) Bytes() []byte { return v.text }

// Time returns a date or a timestamp, in UTC.
func (v Value) Time() time.Time { return time.Unix(v.integer, int64(v.nanos)).UTC() }

// HasZone reports whether a time came with a time zone.
func (v Value) HasZone() bool { return v.zoned }

// Compare orders two values of one type as Spark does: NaN is above every other number, the two zeros are equal, and
// strings go by their bytes. Integers and decimals are compared exactly, also with each other.
func (v Value) Compare(other Value) int {
	switch {
	case v.kind == String || v.kind == Binary:
		return bytes.Compare(v.text, other.text)
	case v.kind == Double:
		if math.IsNaN(v.float) || math.IsNaN(other.float) {
			return cmp.Compare(other.float, v.float) // Go puts NaN below every number.
		}
		return cmp.Compare(v.float, other.float)
	case v.kind == Decimal || other.kind == Decimal:
		return compareExactly(v, other)
	case v.integer != other.integer:
		return cmp.Compare(v.integer, other.integer)
	}
	return cmp.Compare(v.nanos, other.nanos)
}

// compareExactly uses the digits only where the nearest floats are equal, which is rare.
func compareExactly(a, b Value) int {
	if a.float != b.float || bytes.Equal(a.text, b.text) {
		return cmp.Compare(a.float, b.float)
	}
	exactA, exactB := a.exact(), b.exact()
	if exactA == nil || exactB == nil {
		return 0
	}
	return exactA.Cmp(exactB)
}

// decimalText bounds the digits and the exponent, since an exact 1e-999999999 would fill the memory.
var decimalText = regexp.MustCompile(`^[+-]?\d{0,100}(?:\.\d{0,100})?(?:[eE][+-]?\d{1,3})?$`)

// exact returns an integer or a decimal as a fraction, or nil if its text is too long for that.
func (v Value) exact() *big.Rat {
	if v.kind != Decimal {
		return new(big.Rat).SetInt64(v.integer)
	}
	if !decimalText.Match(v.text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(string(v.text))
	return number
}

func (k Kind) isTime() bool { return k == Date || k == Timestamp || k == TimestampNTZ }

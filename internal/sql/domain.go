package sql

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
)

// A domain is a type in which two values can be compared. Literals and partition values both start as text.
type domain struct {
	name    string
	parse   func(string) (any, error)
	compare func(a, b any) int
}

func newDomain[T any](name string, parse func(string) (T, error), compare func(a, b T) int) *domain {
	return &domain{
		name:    name,
		parse:   func(text string) (any, error) { return parse(text) },
		compare: func(a, b any) int { return compare(a.(T), b.(T)) },
	}
}

var (
	texts      = newDomain("string", func(text string) (string, error) { return text, nil }, strings.Compare)
	booleans   = newDomain("boolean", parseBoolean, cmp.Compare[int])
	numbers    = newDomain("number", parseExact, (*big.Rat).Cmp)
	floats     = newDomain("number", parseFloat, compareFloats)
	dates      = newDomain("date", parseDate, time.Time.Compare)
	timestamps = newDomain("timestamp", parseTimestamp, time.Time.Compare)
)

func domainOf(kind delta.Kind) *domain {
	switch kind {
	case delta.Boolean:
		return booleans
	case delta.Byte, delta.Short, delta.Integer, delta.Long, delta.Decimal:
		return numbers
	case delta.Float, delta.Double:
		return floats
	case delta.Date:
		return dates
	case delta.Timestamp, delta.TimestampNTZ:
		return timestamps
	default:
		return texts
	}
}

// commonDomain gives the domain in which Spark compares values of two others, or nil if there is none.
func commonDomain(a, b *domain) *domain {
	if a == nil && b == nil {
		return texts
	}
	for _, pair := range [][2]*domain{{a, b}, {b, a}} {
		narrow, wide := pair[0], pair[1]
		if wide != nil && (narrow == nil || narrow == wide || narrow == texts ||
			narrow == numbers && wide == floats || narrow == dates && wide == timestamps) {
			return wide
		}
	}
	return nil
}

var errNotNumber = errors.New("is not a number")

func parseBoolean(text string) (int, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "false":
		return 0, nil
	case "true":
		return 1, nil
	}
	return 0, errors.New("is neither true nor false")
}

// exactPattern bounds the digits and the exponent, since an exact 1e999999999 would fill the memory.
var exactPattern = regexp.MustCompile(`^[+-]?\d{0,100}(?:\.\d{0,100})?(?:[eE][+-]?\d{1,3})?$`)

func parseExact(text string) (*big.Rat, error) {
	if text = strings.TrimSpace(text); exactPattern.MatchString(text) {
		if number, ok := new(big.Rat).SetString(text); ok {
			return number, nil
		}
	}
	return nil, errNotNumber
}

func parseFloat(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return 0, errNotNumber
	}
	return number, nil
}

// compareFloats puts NaN above everything, as Spark does. Go puts it below.
func compareFloats(a, b float64) int {
	if math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

var (
	// Year, month, day, hour, minute, second, fraction, then the sign, hours and minutes of an offset.
	timePattern = regexp.MustCompile(`^(?i)([+-]?\d{4,6})[-/.](\d\d?)[-/.](\d\d?)` +
		`(?:(?:T| +)(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{1,9}))?)? *(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$`)
	yearLastPattern = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
)

// parseTimestamp takes a time without an offset as UTC.
func parseTimestamp(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil && yearLastPattern.MatchString(text) {
		return time.Time{}, errors.New("is ambiguous: write the year, the month, then the day, as in '2024-01-31'")
	}
	if parts == nil {
		return time.Time{}, errors.New("is not a date such as '2024-01-31' or a time such as '2024-01-31 23:59:00'")
	}
	parts[7] = (parts[7] + "000000000")[:9]
	var n [11]int
	for i, part := range parts {
		n[i], _ = strconv.Atoi(part) // An absent part is zero.
	}
	offset := n[9]*3600 + n[10]*60
	if parts[8] == "-" {
		offset = -offset
	}
	parsed := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7], time.FixedZone("", offset))
	if int(parsed.Month()) != n[2] || parsed.Day() != n[3] || n[4] > 23 || n[5] > 59 || n[6] > 59 {
		return time.Time{}, errors.New("is not in the calendar")
	}
	return parsed, nil
}

// parseDate drops a time of day, as Spark's cast does.
func parseDate(text string) (time.Time, error) {
	parsed, err := parseTimestamp(text)
	year, month, day := parsed.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC), err
}

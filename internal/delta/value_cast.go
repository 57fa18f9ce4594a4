package delta

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// CastValue reads text as Spark casts a string, which allows spaces around a value and more spellings of a time than
// the protocol has. A time with no zone is taken as UTC. The error completes a sentence that starts with the text.
func CastValue(kind Kind, text string) (Value, error) {
	if kind == String || kind == Binary {
		return ParseValue(kind, []byte(text))
	}
	text = strings.TrimSpace(text)
	switch {
	case kind.isTime():
		return castTime(kind, text)
	case kind == Boolean:
		text = strings.ToLower(text)
		if text != "true" && text != "false" {
			return Value{}, errNotBoolean
		}
	case kind != Float && kind != Double && !decimalText.MatchString(text):
		return Value{}, errNotNumber
	}
	return ParseValue(kind, []byte(text))
}

var (
	// Year, month, day, hour, minute, second, fraction, then the sign, hours and minutes of an offset.
	timePattern = regexp.MustCompile(`^(?i)([+-]?\d{4,6})[-/.](\d\d?)[-/.](\d\d?)` +
		`(?:(?:T| +)(\d\d?):(\d\d?)(?::(\d\d?)(\.\d{1,9})?)? *(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$`)
	yearLastPattern = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
)

// castTime rewrites a time in the protocol's spelling and passes it to ParseTime. A date drops the time of day.
func castTime(kind Kind, text string) (Value, error) {
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil && yearLastPattern.MatchString(text) {
		return Value{}, errors.New("is ambiguous: write the year, the month, then the day, as in '2024-01-31'")
	}
	if parts == nil {
		return Value{}, errors.New("is not a date such as '2024-01-31' or a time such as '2024-01-31 23:59:00'")
	}
	// The protocol has only years of four digits. The calendar repeats every 400 years, so one of those can stand in.
	year, _ := strconv.Atoi(parts[1])
	standIn := 2000 + year%400
	zone := "Z"
	if parts[8] != "" {
		zone = fmt.Sprintf("%s%s:%02s", parts[8], parts[9], parts[10])
	}
	moment, _, err := ParseTime(fmt.Sprintf("%d-%02s-%02sT%02s:%02s:%02s%s%s",
		standIn, parts[2], parts[3], parts[4], parts[5], parts[6], parts[7], zone))
	if err != nil {
		return Value{}, errors.New("is not in the calendar")
	}
	if kind == Date {
		moment = time.Date(standIn, moment.Month(), moment.Day(), 0, 0, 0, 0, time.UTC)
	}
	return TimeValue(kind, moment.UTC().AddDate(year-standIn, 0, 0)), nil
}

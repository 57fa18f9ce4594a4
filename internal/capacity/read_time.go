package capacity

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2026. It is empty if unknown.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var (
	yearLast  = regexp.MustCompile(`^([0-9]{1,2})([./-])([0-9]{1,2})[./-]([0-9]{4}|[0-9]{2})\b`)
	yearFirst = regexp.MustCompile(`^([0-9]{4})[./-]([0-9]{1,2})[./-]([0-9]{1,2})T?`)
	zoneName  = regexp.MustCompile(` ?(UTC|GMT)\b`)
	spaceZone = regexp.MustCompile(` ([+-][0-9:]+|Z|[AP]M)\b`)

	errNoTime = errors.New("expected a date with its time, such as 2026-01-31T15:32:03Z")
)

// layouts are the forms that a time can have once ParseTime has normalized it. Each also accepts fractions of a second.
var layouts = func() (all []string) {
	for _, date := range []string{"2006-1-2", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "2 January 2006", "January 2 2006"} {
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
			for _, zone := range []string{"Z07:00", "", "Z0700", "Z07"} {
				all = append(all, date+" "+clock+zone)
			}
		}
	}
	return all
}()

// orderShownBy returns the order of a date that can be read in only one way, and otherwise "".
func orderShownBy(text string) DateOrder {
	parts := yearLast.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	switch {
	case second > 12:
		return MonthFirst
	case first > 12 || parts[2] == ".":
		return DayFirst
	}
	return ""
}

// ParseTime parses a time as Fabric, PowerShell, pandas or a spreadsheet writes it. Without a zone it is in UTC.
func ParseTime(text string, order DateOrder) (time.Time, error) {
	for _, usual := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if at, err := time.Parse(usual, text); err == nil {
			return at.UTC().Truncate(time.Second), nil
		}
	}
	if number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return timeOfNumber(number)
	}
	text = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ", ", " "))), " ")
	if parts := yearLast.FindStringSubmatch(text); parts != nil {
		month, day := parts[1], parts[3]
		if order == "" {
			order = orderShownBy(text)
		}
		if order == DayFirst {
			month, day = day, month
		} else if order == "" && strings.TrimLeft(month, "0") != strings.TrimLeft(day, "0") {
			return time.Time{}, errors.New("the day cannot be told from the month: give --date-order dmy or mdy")
		}
		text = fmt.Sprintf("%s-%s-%s%s", "20"[:4-len(parts[4])]+parts[4], month, day, text[len(parts[0]):])
	}
	text = yearFirst.ReplaceAllString(text, "$1-$2-$3 ")
	text = spaceZone.ReplaceAllString(zoneName.ReplaceAllString(text, ""), "$1")
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC().Truncate(time.Second), nil
		}
	}
	return time.Time{}, errNoTime
}

// timeOfNumber returns the time for a spreadsheet's serial day, or for seconds or milliseconds since 1970. Between the
// years 2009 and 2096, which it accepts, the three ranges do not overlap.
func timeOfNumber(number float64) (time.Time, error) {
	const sheetDaysTo1970 = 25569
	const first, last = 1.25e9, 4e9
	for _, seconds := range []float64{math.Round((number - sheetDaysTo1970) * 86400), number, number / 1000} {
		if first <= seconds && seconds <= last {
			return time.Unix(int64(seconds), 0).UTC(), nil
		}
	}
	return time.Time{}, errNoTime
}

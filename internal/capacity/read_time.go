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

// layouts are those of a time once ParseTime has tidied it. Each also reads fractions of a second.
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

// orderShownBy is empty unless a date can be read in only one way.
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

// ParseTime reads a time as Fabric, PowerShell, pandas or a spreadsheet writes it. Without a zone it is in UTC.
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

// timeOfNumber tells a spreadsheet's days from seconds and milliseconds since 1970, for the years 2009 to 2096.
func timeOfNumber(number float64) (time.Time, error) {
	const sheetDaysTo1970, first, last = 25569, 1.25e9, 4e9
	for _, seconds := range []float64{math.Round((number - sheetDaysTo1970) * 86400), number, number / 1000} {
		if first <= seconds && seconds <= last {
			return time.Unix(int64(seconds), 0).UTC(), nil
		}
	}
	return time.Time{}, errNoTime
}

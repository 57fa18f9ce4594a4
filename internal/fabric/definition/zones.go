package definition

import (
	"fmt"
	"slices"
	"time"
)

type zoneNames struct{ iana, windows string }

// zones maps one IANA zone for each common set of rules to its Windows name. Any other zone uses the first entry with
// the same offsets.
var zones = []zoneNames{
	{"UTC", "UTC"},
	{"Europe/London", "GMT Standard Time"},
	{"Europe/Berlin", "W. Europe Standard Time"},
	{"Europe/Paris", "Romance Standard Time"},
	{"Europe/Budapest", "Central Europe Standard Time"},
	{"Europe/Warsaw", "Central European Standard Time"},
	{"Europe/Helsinki", "FLE Standard Time"},
	{"Europe/Athens", "GTB Standard Time"},
	{"Europe/Istanbul", "Turkey Standard Time"},
	{"Europe/Moscow", "Russian Standard Time"},
	{"Europe/Chisinau", "E. Europe Standard Time"},
	{"Atlantic/Azores", "Azores Standard Time"},
	{"Atlantic/Cape_Verde", "Cape Verde Standard Time"},
	{"America/New_York", "Eastern Standard Time"},
	{"America/Chicago", "Central Standard Time"},
	{"America/Denver", "Mountain Standard Time"},
	{"America/Los_Angeles", "Pacific Standard Time"},
	{"America/Phoenix", "US Mountain Standard Time"},
	{"America/Anchorage", "Alaskan Standard Time"},
	{"America/Adak", "Aleutian Standard Time"},
	{"America/Halifax", "Atlantic Standard Time"},
	{"America/St_Johns", "Newfoundland Standard Time"},
	{"America/Guatemala", "Central America Standard Time"},
	{"America/Regina", "Canada Central Standard Time"},
	{"America/Bogota", "SA Pacific Standard Time"},
	{"America/La_Paz", "SA Western Standard Time"},
	{"America/Sao_Paulo", "E. South America Standard Time"},
	{"America/Argentina/Buenos_Aires", "Argentina Standard Time"},
	{"America/Santiago", "Pacific SA Standard Time"},
	{"America/Havana", "Cuba Standard Time"},
	{"Africa/Lagos", "W. Central Africa Standard Time"},
	{"Africa/Johannesburg", "South Africa Standard Time"},
	{"Africa/Nairobi", "E. Africa Standard Time"},
	{"Africa/Cairo", "Egypt Standard Time"},
	{"Africa/Casablanca", "Morocco Standard Time"},
	{"Asia/Jerusalem", "Israel Standard Time"},
	{"Asia/Beirut", "Middle East Standard Time"},
	{"Asia/Riyadh", "Arab Standard Time"},
	{"Asia/Tehran", "Iran Standard Time"},
	{"Asia/Dubai", "Arabian Standard Time"},
	{"Asia/Kabul", "Afghanistan Standard Time"},
	{"Asia/Karachi", "Pakistan Standard Time"},
	{"Asia/Kolkata", "India Standard Time"},
	{"Asia/Kathmandu", "Nepal Standard Time"},
	{"Asia/Dhaka", "Bangladesh Standard Time"},
	{"Asia/Yangon", "Myanmar Standard Time"},
	{"Asia/Bangkok", "SE Asia Standard Time"},
	{"Asia/Singapore", "Singapore Standard Time"},
	{"Asia/Shanghai", "China Standard Time"},
	{"Asia/Taipei", "Taipei Standard Time"},
	{"Asia/Tokyo", "Tokyo Standard Time"},
	{"Asia/Seoul", "Korea Standard Time"},
	{"Australia/Perth", "W. Australia Standard Time"},
	{"Australia/Darwin", "AUS Central Standard Time"},
	{"Australia/Adelaide", "Cen. Australia Standard Time"},
	{"Australia/Brisbane", "E. Australia Standard Time"},
	{"Australia/Sydney", "AUS Eastern Standard Time"},
	{"Pacific/Guadalcanal", "Central Pacific Standard Time"},
	{"Pacific/Auckland", "New Zealand Standard Time"},
	{"Pacific/Fiji", "Fiji Standard Time"},
	{"Pacific/Tongatapu", "Tonga Standard Time"},
	{"Pacific/Honolulu", "Hawaiian Standard Time"},
}

// windowsZone returns the Windows name of a time zone, which Fabric's scheduler requires.
func windowsZone(zone *time.Location, now time.Time) (string, error) {
	at := slices.IndexFunc(zones, func(known zoneNames) bool { return known.iana == zone.String() })
	if at < 0 {
		at = slices.IndexFunc(zones, func(known zoneNames) bool { return agreeForTwoYears(zone, known.iana, now) })
	}
	if at < 0 {
		return "", fmt.Errorf("no name in Fabric is known for the time zone %s: give another, or an interval", zone)
	}
	return zones[at].windows, nil
}

func agreeForTwoYears(zone *time.Location, name string, from time.Time) bool {
	other, err := time.LoadLocation(name)
	for moment, end := from, from.AddDate(2, 0, 0); err == nil && moment.Before(end); moment = moment.Add(time.Hour) {
		_, offset := moment.In(zone).Zone()
		if _, otherOffset := moment.In(other).Zone(); offset != otherOffset {
			return false
		}
	}
	return err == nil
}

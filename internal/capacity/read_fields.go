package capacity

import (
	"cmp"
	"strings"
	"unicode"
)

// field is a column, by its name in Fabric's API.
type field string

const (
	livyID        field = "livyId"
	applicationID field = "sparkApplicationId"
	itemName      field = "itemName"
	livyName      field = "livyName"
	itemID        field = "item.itemId"
	itemType      field = "itemType"
	workspaceID   field = "item.workspaceId"
	workspaceName field = "workspaceName"
	capacityID    field = "capacityId"
	state         field = "state"
	origin        field = "origin"
	jobType       field = "jobType"
	operation     field = "operationName"
	reason        field = "cancellationReason"
	shared        field = "isHighConcurrency"
	submitted     field = "submittedDateTime"
	started       field = "startDateTime"
	ended         field = "endDateTime"
	runningValue  field = "runningDuration.value"
	runningUnit   field = "runningDuration.timeUnit"
	driverCores   field = "driverCores"
	executorCores field = "executorCores"
	executors     field = "numExecutors"
	dynamic       field = "isDynamicAllocationEnabled"
	maxExecutors  field = "dynamicAllocationMaxExecutors"
	totalCores    field = "cores"
)

// aliases lists every field, with the other titles that it has in spreadsheets and exports.
var aliases = map[field][]string{
	livyID:        {"id", "session id"},
	applicationID: {"application id"},
	itemName:      {"name", "activity name"},
	livyName:      nil,
	itemID:        {"item id"},
	itemType:      nil,
	workspaceID:   {"workspace id"},
	workspaceName: {"workspace"},
	capacityID:    nil,
	state:         {"status"},
	origin:        nil,
	jobType:       nil,
	operation:     {"operation"},
	reason:        {"reason", "error"},
	shared:        {"high concurrency"},
	submitted:     {"submitted", "submitted time", "submit time", "submitted at"},
	started:       {"start", "started", "start time", "started at"},
	ended:         {"end", "ended", "end time", "ended at"},
	runningValue:  {"running duration", "running duration seconds", "duration", "duration seconds"},
	runningUnit:   nil,
	driverCores:   nil,
	executorCores: nil,
	executors:     {"executors"},
	dynamic:       {"dynamic allocation"},
	maxExecutors:  {"max executors"},
	totalCores:    {"vcores", "total cores"},
}

// fields maps each normalized name and alias to its field.
var fields = func() map[string]field {
	all := map[string]field{}
	for name, titles := range aliases {
		all[normalize(string(name))] = name
		for _, title := range titles {
			all[normalize(title)] = name
		}
	}
	return all
}()

// normalize returns only the letters and digits of a text, in lower case.
func normalize(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// fieldNamed returns the field for a column's title, or "" if it is not used. It drops the prefixes that Power Query adds.
func fieldNamed(title string) field {
	name := strings.TrimSuffix(normalize(title), "utc")
	return cmp.Or(fields[name], fields[strings.TrimPrefix(strings.TrimPrefix(name, "column1"), "value")])
}

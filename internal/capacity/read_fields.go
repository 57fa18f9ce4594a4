package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/laketune/laketune/internal/policy"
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

// fields holds each field under its own name, and under those that people give it in a sheet.
var fields = func() map[string]field {
	all := map[string]field{}
	for name, others := range map[field]string{
		livyID: "id sessionid", applicationID: "applicationid", itemName: "name activityname", livyName: "", itemID: "itemid", itemType: "",
		workspaceID: "workspaceid", workspaceName: "workspace", capacityID: "", state: "status", origin: "", jobType: "",
		operation: "operation", reason: "reason error", shared: "highconcurrency",
		submitted: "submitted submittedtime submittime submittedat", started: "start started starttime startedat",
		ended: "end ended endtime endedat", runningValue: "runningdurationseconds runningduration duration durationseconds", runningUnit: "", driverCores: "",
		executorCores: "", executors: "executors", dynamic: "dynamicallocation", maxExecutors: "maxexecutors", totalCores: "vcores totalcores",
	} {
		for other := range strings.FieldsSeq(others + " " + bare(string(name))) {
			all[other] = name
		}
	}
	return all
}()

// bare keeps only the letters and digits, in lower case.
func bare(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// fieldNamed is empty for a column that is of no use. Power Query puts the name of the list before each title.
func fieldNamed(title string) field {
	name := strings.TrimSuffix(bare(title), "utc")
	return cmp.Or(fields[name], fields[strings.TrimPrefix(strings.TrimPrefix(name, "column1"), "value")])
}

func sessionsOf(records []record, order DateOrder) ([]Session, error) {
	if len(records) > 0 && !slices.ContainsFunc(records, func(row record) bool { return row.first(submitted, started) != "" }) {
		return nil, errNoList
	}
	hasStarts := false
	for _, row := range records {
		hasStarts = hasStarts || row.fields[started] != ""
		for _, name := range []field{submitted, started, ended} {
			if order == "" {
				order = orderShownBy(row.fields[name])
			}
		}
	}
	sessions := make([]Session, len(records))
	for i, row := range records {
		reader := rowReader{record: row, order: order, hasStarts: hasStarts}
		if sessions[i] = reader.session(); reader.err != nil {
			return nil, fmt.Errorf("%s: %w", row.place, reader.err)
		}
	}
	return sessions, nil
}

// rowReader keeps the first error.
type rowReader struct {
	record
	order DateOrder
	// hasStarts is set if the list gives any, so that a row without one may never have run.
	hasStarts bool
	err       error
}

func (r *rowReader) fail(name field, err error) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s is %q: %w", name, r.fields[name], err))
}

// noDates are what .NET, spreadsheets and databases write for no time.
var noDates = []string{"", "0001-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31"}

func (r *rowReader) time(name field) time.Time {
	if text := r.fields[name]; slices.Contains(noDates, text[:min(len(text), len(time.DateOnly))]) {
		return time.Time{}
	}
	at, err := ParseTime(r.fields[name], r.order)
	if err != nil {
		r.fail(name, err)
	} else if slices.Contains(noDates, at.Format(time.DateOnly)) {
		return time.Time{}
	}
	return at
}

var clockLength = regexp.MustCompile(`^([0-9]+):([0-9]{2}):([0-9.]+)$`)

// length reads a number of seconds or of the row's unit, 1h 2m, or 01:02:00.
func (r *rowReader) length() time.Duration {
	text := clockLength.ReplaceAllString(r.fields[runningValue], "${1}h ${2}m ${3}s")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += cmp.Or(r.fields[runningUnit], "seconds")
	}
	length, err := policy.ParseDuration(text)
	if err != nil {
		r.fail(runningValue, err)
	}
	return length
}

// groupedPattern matches 1.000, which is one or a thousand.
var groupedPattern = regexp.MustCompile(`[.,][0-9]{3}$`)

func (r *rowReader) count(name field) int64 {
	if r.fields[name] == "" {
		return 0
	}
	count, err := strconv.ParseFloat(strings.Replace(r.fields[name], ",", ".", 1), 64)
	if err != nil || count != math.Trunc(count) || count < 0 || count >= 10_000 || strings.ContainsAny(r.fields[name], ".,") && groupedPattern.MatchString(r.fields[name]) {
		r.fail(name, errors.New("expected a whole number below 10000"))
		return 0
	}
	return int64(count)
}

func (r *rowReader) flag(name field) bool {
	switch strings.ToLower(r.fields[name]) {
	case "true", "yes", "y", "t", "1", "1.0":
		return true
	case "false", "no", "n", "f", "0", "0.0", "":
	default:
		r.fail(name, errors.New("expected true or false"))
	}
	return false
}

var (
	// IsRefusal matches the words of an HTTP 430.
	IsRefusal = regexp.MustCompile(`(?i)TooManyRequestsForCapacity|(^|HTTP\W*|(code|status|error)\W*)430([^\w.-]|\.?$|\.\s)`).MatchString

	unattended = []string{"pipeline", "schedul", "batch", "sparkjobdefinition", "pendingjob"}
)

func (r *rowReader) session() Session {
	s := Session{
		ID: r.fields[livyID], Application: r.fields[applicationID], Name: cmp.Or(r.first(itemName, livyName, itemID, livyID), r.place),
		Workspace: r.first(workspaceName, workspaceID), Capacity: strings.ToLower(r.fields[capacityID]),
		Submitted: r.time(submitted), Started: r.time(started), Ended: r.time(ended),
		Refused: r.fields[reason] != "" && IsRefusal(r.fields[reason]), Shared: r.flag(shared), Python: bare(r.fields[jobType]) == "jupytersession",
	}
	if s.Submitted.IsZero() && s.Started.IsZero() {
		r.err = cmp.Or(r.err, fmt.Errorf("it has neither %s nor %s", submitted, started))
	}
	if s.Submitted.IsZero() || s.ran() && s.Started.Before(s.Submitted) {
		s.Submitted = s.Started
	}
	status := bare(r.fields[state])
	waits := slices.Contains([]string{"notstarted", "queued", "pending", "starting"}, status)
	runs := slices.Contains([]string{"inprogress", "running", "busy", "idle"}, status)
	done := slices.Contains([]string{"succeeded", "success", "completed", "finished", ""}, status)
	s.Open, s.Idle = s.Ended.IsZero() && !s.Refused && (waits || runs || status == "" && r.fields[runningValue] == ""), status == "idle"
	if waits {
		s.Started = time.Time{}
	} else if !s.ran() && !s.Refused && (runs || done || !r.hasStarts) {
		s.Started = s.Submitted
	}
	s.Seen = later(s.Submitted, s.Started)
	if !s.Ended.IsZero() && s.Ended.Before(s.Seen) {
		r.fail(ended, errors.New("that is before the start"))
	}
	if s.Seen = later(s.Seen, s.Ended); s.ran() && s.Ended.IsZero() && r.fields[runningValue] != "" {
		if s.Seen = s.Started.Add(r.length()).Truncate(time.Second); !s.Open {
			s.Ended = s.Seen
		}
	}

	kind := bare(r.fields[itemType])
	how := kind + bare(r.fields[operation]+r.fields[jobType]+r.fields[origin])
	s.Queues = kind != "lakehouse" && (waits && status != "starting" && r.first(operation, jobType) == "" ||
		slices.ContainsFunc(unattended, func(word string) bool { return strings.Contains(how, word) }))
	s.Interactive = !s.Queues && kind != "lakehouse"
	s.Cores, s.MaxCores = r.size()
	return s
}

func (r *rowReader) size() (cores, most int64) {
	driver, each, count, limit := r.count(driverCores), r.count(executorCores), r.count(executors), r.count(maxExecutors)
	if driver+each+count == 0 {
		return r.count(totalCores), 0
	}
	if r.fields[executors] == "" && each > 0 {
		count = 1
	}
	if r.fields[dynamic] != "" && !r.flag(dynamic) {
		limit = 0
	}
	driver, each = cmp.Or(driver, each, NodeCores), cmp.Or(each, driver, NodeCores)
	return driver + each*count, driver + each*limit
}

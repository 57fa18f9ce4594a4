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
		livyID: "id sessionid", applicationID: "applicationid", itemName: "name", livyName: "", itemID: "itemid", itemType: "",
		workspaceID: "workspaceid", workspaceName: "workspace", capacityID: "", state: "status", origin: "", jobType: "",
		operation: "operation", reason: "reason error", shared: "highconcurrency",
		submitted: "submitted submittedtime submittime submittedat", started: "start started starttime startedat",
		ended: "end ended endtime endedat", runningValue: "runningdurationseconds", runningUnit: "", driverCores: "",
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
	for _, row := range records {
		for _, name := range []field{submitted, started, ended} {
			order = cmp.Or(order, orderShownBy(row.fields[name]))
		}
	}
	sessions := make([]Session, len(records))
	for i, row := range records {
		reader := rowReader{record: row, order: order}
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
	err   error
}

func (r *rowReader) fail(name field, err error) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s is %q: %w", name, r.fields[name], err))
}

func (r *rowReader) time(name field) time.Time {
	// .NET writes the first day of the year 1 for no time.
	if text := r.fields[name]; text == "" || strings.HasPrefix(text, "0001-01-01") {
		return time.Time{}
	}
	at, err := ParseTime(r.fields[name], r.order)
	if err != nil {
		r.fail(name, err)
	}
	return at
}

// groupedPattern matches 1.000, which is one or a thousand.
var groupedPattern = regexp.MustCompile(`[.,][0-9]{3}$`)

func (r *rowReader) count(name field) int64 {
	if r.fields[name] == "" {
		return 0
	}
	count, err := strconv.ParseFloat(strings.Replace(r.fields[name], ",", ".", 1), 64)
	if err != nil || count != math.Trunc(count) || count < 0 || count >= 10_000 || groupedPattern.MatchString(r.fields[name]) {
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

	unattended = regexp.MustCompile(`pipeline|schedul|batch|sparkjobdefinition|pendingjob`)
)

func (r *rowReader) session() Session {
	s := Session{
		ID: r.fields[livyID], Application: r.fields[applicationID], Name: cmp.Or(r.first(itemName, livyName, itemID, livyID), r.place),
		Workspace: r.first(workspaceName, workspaceID), Capacity: strings.ToLower(r.fields[capacityID]),
		Submitted: r.time(submitted), Started: r.time(started), Ended: r.time(ended),
		Refused: IsRefusal(r.fields[reason]), Shared: r.flag(shared), Python: bare(r.fields[jobType]) == "jupytersession",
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
	s.Open, s.Idle = s.Ended.IsZero() && !s.Refused && (waits || runs || status == ""), status == "idle"
	if waits {
		s.Started = time.Time{}
	} else if !s.ran() && !s.Refused && (runs || status == "succeeded" || status == "") {
		s.Started = s.Submitted
	}
	s.Seen = later(s.Submitted, s.Started)
	if !s.Ended.IsZero() && s.Ended.Before(s.Seen) {
		r.fail(ended, errors.New("that is before the start"))
	}
	if s.Seen = later(s.Seen, s.Ended); s.ran() && s.Ended.IsZero() && r.fields[runningValue] != "" {
		length, err := policy.ParseDuration(r.fields[runningValue] + cmp.Or(r.fields[runningUnit], "seconds"))
		if err != nil {
			r.fail(runningValue, err)
		}
		if s.Seen = s.Started.Add(length).Truncate(time.Second); !s.Open {
			s.Ended = s.Seen
		}
	}

	kind := bare(r.fields[itemType])
	s.Queues = kind != "lakehouse" && (waits && status != "starting" && r.first(operation, jobType) == "" ||
		unattended.MatchString(kind+bare(r.fields[operation]+r.fields[jobType]+r.fields[origin])))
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

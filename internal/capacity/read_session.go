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

	"github.com/laketune/laketune/internal/policy"
)

// sessionsOf converts records. If order is empty, the first date that can be read in only one way sets it for all.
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
		sessions[i] = reader.session()
		if reader.err != nil {
			return nil, fmt.Errorf("%s: %w", row.place, reader.err)
		}
	}
	return sessions, nil
}

// rowReader parses the fields of one record, and keeps the first error.
type rowReader struct {
	record
	order DateOrder
	// hasStarts is set if any row has a start time. A row without one may then never have run.
	hasStarts bool
	err       error
}

func (r *rowReader) fail(name field, err error) {
	r.err = cmp.Or(r.err, fmt.Errorf("%s is %q: %w", name, r.fields[name], err))
}

// noDates are what .NET, spreadsheets and databases write for a missing time.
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

// length returns the running time. It is written as 1h 2m, as 01:02:00, or as a number of the row's unit or of seconds.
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

// groupedPattern matches a number such as 1.000, which may mean one or a thousand.
var groupedPattern = regexp.MustCompile(`[.,][0-9]{3}$`)

func (r *rowReader) count(name field) int64 {
	text := r.fields[name]
	if text == "" {
		return 0
	}
	count, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	ambiguous := strings.ContainsAny(text, ".,") && groupedPattern.MatchString(text)
	if err != nil || ambiguous || count != math.Trunc(count) || count < 0 || count >= 10_000 {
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

// IsRefusal reports whether an error's text tells of an HTTP 430.
var IsRefusal = regexp.MustCompile(`(?i)TooManyRequestsForCapacity|(^|HTTP\W*|(code|status|error)\W*)430([^\w.-]|\.?$|\.\s)`).MatchString

// These are a session's states, normalized.
var (
	waitingStates  = []string{"notstarted", "queued", "pending", "starting"}
	runningStates  = []string{"inprogress", "running", "busy", "idle"}
	finishedStates = []string{"succeeded", "success", "completed", "finished", ""}
)

// unattendedWords mark, in a session's type or origin, work that no person started.
var unattendedWords = []string{"pipeline", "schedul", "batch", "sparkjobdefinition", "pendingjob"}

func (r *rowReader) session() Session {
	s := Session{
		ID:          r.fields[livyID],
		Application: r.fields[applicationID],
		Name:        cmp.Or(r.first(itemName, livyName, itemID, livyID), r.place),
		Workspace:   r.first(workspaceName, workspaceID),
		Capacity:    strings.ToLower(r.fields[capacityID]),
		Submitted:   r.time(submitted),
		Started:     r.time(started),
		Ended:       r.time(ended),
		Refused:     r.fields[reason] != "" && IsRefusal(r.fields[reason]),
		Shared:      r.flag(shared),
		Python:      normalize(r.fields[jobType]) == "jupytersession",
	}
	status := normalize(r.fields[state])
	s.Idle = status == "idle"
	r.completeTimes(&s, status)
	if kind := normalize(r.fields[itemType]); kind != "lakehouse" {
		s.Queues = r.canQueue(kind, status)
		s.Interactive = !s.Queues
	}
	s.Cores, s.MaxCores = r.size()
	return s
}

// completeTimes works out whether a session is still open, and the times that its row leaves out.
func (r *rowReader) completeTimes(s *Session, status string) {
	if s.Submitted.IsZero() && s.Started.IsZero() {
		r.err = cmp.Or(r.err, fmt.Errorf("it has neither %s nor %s", submitted, started))
	}
	if s.Submitted.IsZero() || s.ran() && s.Started.Before(s.Submitted) {
		s.Submitted = s.Started
	}
	waiting := slices.Contains(waitingStates, status)
	running := slices.Contains(runningStates, status)
	finished := slices.Contains(finishedStates, status)
	hasLength := r.fields[runningValue] != ""

	s.Open = s.Ended.IsZero() && !s.Refused && (waiting || running || status == "" && !hasLength)
	if waiting {
		s.Started = time.Time{}
	} else if !s.ran() && !s.Refused && (running || finished || !r.hasStarts) {
		s.Started = s.Submitted
	}
	s.Seen = later(s.Submitted, s.Started)
	if !s.Ended.IsZero() && s.Ended.Before(s.Seen) {
		r.fail(ended, errors.New("that is before the start"))
	}
	s.Seen = later(s.Seen, s.Ended)
	if s.ran() && s.Ended.IsZero() && hasLength {
		s.Seen = s.Started.Add(r.length()).Truncate(time.Second)
		if !s.Open {
			s.Ended = s.Seen
		}
	}
}

// canQueue reports whether a session is of a kind that waits when cores run out, or is of no stated kind and waiting now.
func (r *rowReader) canQueue(kind, status string) bool {
	if slices.Contains(waitingStates, status) && status != "starting" && r.first(operation, jobType) == "" {
		return true
	}
	description := kind + normalize(r.fields[operation]+r.fields[jobType]+r.fields[origin])
	return slices.ContainsFunc(unattendedWords, func(word string) bool { return strings.Contains(description, word) })
}

// size returns the cores that a session asked for, and those that it may grow to. Both are zero if the row has no size.
func (r *rowReader) size() (cores, maxCores int64) {
	driver := r.count(driverCores)
	each := r.count(executorCores)
	count := r.count(executors)
	limit := r.count(maxExecutors)
	if driver+each+count == 0 {
		return r.count(totalCores), 0
	}
	if r.fields[executors] == "" && each > 0 {
		count = 1
	}
	if r.fields[dynamic] != "" && !r.flag(dynamic) {
		limit = 0
	}
	driver = cmp.Or(driver, each, NodeCores)
	each = cmp.Or(each, driver)
	return driver + each*count, driver + each*limit
}

package capacity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These limit one list of sessions.
const (
	MaxFileSize = 128 << 20
	MaxSessions = 100_000
)

var (
	errNoList = errors.New("this is not a list of Spark sessions: expected the JSON of Fabric's livySessions, " +
		"or a CSV with submittedDateTime or startDateTime among its columns")
	errTooMany = fmt.Errorf("there are more than %d sessions: give a shorter period", MaxSessions)
)

// Read returns the sessions in a JSON or CSV text, and notes on what is missing from the list.
func Read(text []byte, order DateOrder) (sessions []Session, notes []string, err error) {
	var records []record
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		records, notes, err = readJSON(text)
	} else {
		records, err = readCSV(string(text))
	}
	if err != nil {
		return nil, nil, err
	}
	sessions, err = sessionsOf(records, order)
	return sessions, notes, err
}

// FromAPI returns the sessions for the items that Fabric's livySessions lists.
func FromAPI(items []json.RawMessage) ([]Session, error) {
	var reader jsonReader
	for _, item := range items {
		reader.Decoder = json.NewDecoder(bytes.NewReader(item))
		if err := reader.readSession(); err != nil {
			return nil, err
		}
	}
	return sessionsOf(reader.records, "")
}

// record holds the known fields of one session as text.
type record struct {
	// place names the line or the session, for messages.
	place  string
	fields map[field]string
}

// nullValues are what exports write for a missing value, in lower case.
var nullValues = []string{"", "-", "null", "none", "nan", "nat", "n/a", "na", "#n/a", "<na>"}

// set stores a value, unless the field is unknown or the value is missing.
func (r record) set(name field, value string) {
	value = strings.TrimSpace(value)
	if name != "" && !slices.Contains(nullValues, strings.ToLower(value)) {
		r.fields[name] = value
	}
}

// first returns the value of the first of some fields that is set, or "".
func (r record) first(names ...field) string {
	for _, name := range names {
		if value := r.fields[name]; value != "" {
			return value
		}
	}
	return ""
}

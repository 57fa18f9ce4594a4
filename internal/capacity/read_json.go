package capacity

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxJSONDepth limits how deeply pages and arrays may nest.
const maxJSONDepth = 8

var errNoRecord = errors.New("expected a session, which is a JSON object")

// pageMembers are the names under which a page lists its sessions.
var pageMembers = []string{"value", "sessions", "items"}

// jsonReader decodes one session at a time, so that a long list is never in memory as a tree.
type jsonReader struct {
	*json.Decoder
	records []record
	// continues is set if the last page that was read has a continuation token.
	continues bool
}

// readJSON returns the records in a sequence of sessions, pages of sessions and arrays of either.
func readJSON(text []byte) (records []record, notes []string, err error) {
	reader := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text))}
	for err == nil && len(bytes.TrimSpace(text[reader.InputOffset():])) > 0 {
		err = reader.readValue(0, false)
	}
	switch {
	case errors.As(err, new(*json.SyntaxError)):
		line := 1 + bytes.Count(text[:reader.InputOffset()], []byte("\n"))
		return nil, nil, fmt.Errorf("the JSON is damaged after line %d: %w", line, err)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, errors.New("the JSON is cut short")
	case reader.continues:
		notes = []string{"The list ends with a continuationToken, so its later pages are missing."}
	}
	return reader.records, notes, err
}

// readValue reads an object or an array. Within a page, an array holds only sessions.
func (r *jsonReader) readValue(depth int, inPage bool) error {
	token, err := r.Token()
	switch {
	case err != nil:
		return err
	case depth > maxJSONDepth:
		return errNoList
	case token == json.Delim('{'):
		return r.readObject(depth)
	case token != json.Delim('['):
		return errNoRecord
	}
	for r.More() {
		if inPage {
			err = r.readSession()
		} else {
			err = r.readValue(depth+1, false)
		}
		if err != nil {
			return err
		}
	}
	_, err = r.Token()
	return err
}

// readSession decodes a session in one call, which is several times as fast as token by token.
func (r *jsonReader) readSession() error {
	var members map[string]any
	err := r.Decode(&members)
	if errors.As(err, new(*json.UnmarshalTypeError)) || err == nil && members == nil {
		return errNoRecord
	}
	if err != nil {
		return err
	}
	row := r.newRecord()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		row.flatten(name, members[name])
	}
	return r.add(row)
}

// readObject reads the rest of an object, which is a session or a page of them.
func (r *jsonReader) readObject(depth int) error {
	row := r.newRecord()
	var isPage, continues bool
	for r.More() {
		token, err := r.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if slices.Contains(pageMembers, strings.ToLower(name)) {
			isPage = true
			if err := r.readValue(depth+1, true); err != nil {
				return err
			}
			continue
		}
		var value any
		if err := r.Decode(&value); err != nil {
			return err
		}
		row.flatten(name, value)
		if name == "continuationToken" && value != nil && value != "" {
			continues = true
		}
	}
	if isPage {
		r.continues = continues
	} else if err := r.add(row); err != nil {
		return err
	}
	_, err := r.Token()
	return err
}

func (r *jsonReader) newRecord() record {
	return record{place: fmt.Sprint("session ", len(r.records)+1), fields: map[field]string{}}
}

func (r *jsonReader) add(row record) error {
	if len(r.records) == MaxSessions {
		return errTooMany
	}
	r.records = append(r.records, row)
	return nil
}

// flatten stores a JSON member as a CSV export would: as text, with a nested object's members as columns of their own.
func (r record) flatten(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for inner, value := range value {
			if _, deeper := value.(map[string]any); !deeper {
				r.flatten(name+inner, value)
			}
		}
	case float64:
		r.set(fieldNamed(name), strconv.FormatFloat(value, 'f', -1, 64))
	case string, bool:
		r.set(fieldNamed(name), fmt.Sprint(value))
	}
}

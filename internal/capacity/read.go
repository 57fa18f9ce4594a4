package capacity

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The most that is read.
const (
	MaxFileSize = 128 << 20
	MaxSessions = 100_000
)

// maxTitleLines is how far down a CSV's header may be.
const maxTitleLines = 50

var (
	errNoList   = errors.New("this is not a list of Spark sessions: expected the JSON of Fabric's livySessions, or a CSV with submittedDateTime or startDateTime among its columns")
	errTooMany  = fmt.Errorf("there are more than %d sessions: give a shorter period", MaxSessions)
	errNoRecord = errors.New("expected a session, which is a JSON object")
)

// record is a row, by the fields that are known, with where it stands in its file.
type record struct {
	place  string
	fields map[field]string
}

// Read makes out a list of sessions in JSON or CSV. The notes say what is missing from it.
func Read(text []byte, order DateOrder) (sessions []Session, notes []string, err error) {
	var records []record
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		records, notes, err = readJSON(text)
	} else {
		records, err = readCSV(string(text))
	}
	if err == nil {
		sessions, err = sessionsOf(records, order)
	}
	return sessions, notes, err
}

// readJSON takes sessions, pages of them and arrays of either, one after another.
func readJSON(text []byte) (records []record, notes []string, err error) {
	var visit func(value any) error
	visit = func(value any) error {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				if err := visit(element); err != nil {
					return err
				}
			}
			return nil
		case map[string]any:
			for name, inner := range value {
				if list, ok := inner.([]any); ok && slices.Contains([]string{"value", "sessions", "items", "data"}, strings.ToLower(name)) {
					if notes = nil; value["continuationToken"] != nil && value["continuationToken"] != "" {
						notes = []string{"The list ends with a continuationToken, so its later pages are missing."}
					}
					return visit(list)
				}
			}
			if len(records) == MaxSessions {
				return errTooMany
			}
			row := record{fmt.Sprint("session ", len(records)+1), map[field]string{}}
			row.flatten("", value)
			records = append(records, row)
			return nil
		}
		return errNoRecord
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return records, notes, nil
		} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n")), err)
		} else if err != nil {
			return nil, nil, fmt.Errorf("the JSON is cut short or damaged: %w", err)
		}
		if err := visit(value); err != nil {
			return nil, nil, err
		}
	}
}

// flatten spells a session as the columns of a CSV would.
func (r record) flatten(prefix string, object map[string]any) {
	for name, value := range object {
		switch value := value.(type) {
		case map[string]any:
			if prefix == "" {
				r.flatten(name, value)
			}
		case float64:
			r.set(fieldNamed(prefix+name), strconv.FormatFloat(value, 'f', -1, 64))
		case string, bool:
			r.set(fieldNamed(prefix+name), fmt.Sprint(value))
		}
	}
}

// set leaves out what exports write for no value.
func (r record) set(name field, value string) {
	value = strings.TrimSpace(value)
	if name != "" && !slices.Contains([]string{"", "-", "null", "none", "nan", "nat", "n/a", "na", "#n/a", "<na>"}, strings.ToLower(value)) {
		r.fields[name] = value
	}
}

func readCSV(text string) (records []record, err error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	skipped := 0
	for line := range strings.Lines(text) {
		for _, separator := range ",;\t|" {
			titles, _ := csvReader(line, separator).Read()
			columns := make([]field, len(titles))
			for i, title := range titles {
				columns[i] = fieldNamed(title)
			}
			if len(columns) > 1 && (slices.Contains(columns, submitted) || slices.Contains(columns, started)) {
				return readRows(csvReader(text, separator), columns, skipped)
			}
		}
		if text, skipped = text[len(line):], skipped+1; skipped > maxTitleLines {
			break
		}
	}
	return nil, errNoList
}

func csvReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, !unicode.IsSpace(separator)
	return reader
}

func readRows(reader *csv.Reader, columns []field, skipped int) (records []record, err error) {
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		row := record{fmt.Sprint("line ", skipped+line), map[field]string{}}
		for i, cell := range cells {
			if i < len(columns) {
				row.set(columns[i], cell)
			} else if strings.TrimSpace(cell) != "" {
				return nil, fmt.Errorf("%s has more cells than the header: quote a text that holds the separator", row.place)
			}
		}
		switch when := row.first(submitted, started); {
		case fieldNamed(when) != "": // The header, which joined files repeat.
		case when == "" && row.first(state, ended) == "": // An empty row, a total or a footnote.
		case len(records) == MaxSessions:
			return nil, errTooMany
		default:
			records = append(records, row)
		}
	}
}

func (r record) first(names ...field) string {
	for _, name := range names {
		if value := r.fields[name]; value != "" {
			return value
		}
	}
	return ""
}

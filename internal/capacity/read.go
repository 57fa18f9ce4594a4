package capacity

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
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

// jsonReader holds one session at a time, however long the list.
type jsonReader struct {
	*json.Decoder
	records []record
	// continues is set while the last page names a next one.
	continues bool
}

// readJSON takes sessions, pages of them and arrays of either, one after another.
func readJSON(text []byte) (records []record, notes []string, err error) {
	reader := jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text))}
	for err == nil && len(bytes.TrimSpace(text[reader.InputOffset():])) > 0 {
		err = reader.read(0, false)
	}
	if errors.As(err, new(*json.SyntaxError)) {
		return nil, nil, fmt.Errorf("the JSON is damaged after line %d: %w", 1+bytes.Count(text[:reader.InputOffset()], []byte("\n")), err)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil, errors.New("the JSON is cut short")
	}
	if reader.continues {
		notes = []string{"The list ends with a continuationToken, so its later pages are missing."}
	}
	return reader.records, notes, err
}

func (r *jsonReader) read(depth int, inPage bool) error {
	const maxDepth = 8
	switch token, err := r.Token(); {
	case err != nil:
		return err
	case depth > maxDepth:
		return errNoList
	case token == json.Delim('{'):
		return r.readObject(depth)
	case token != json.Delim('['):
		return errNoRecord
	}
	for r.More() {
		next := func() error { return r.read(depth+1, false) }
		if inPage {
			next = r.readSession
		}
		if err := next(); err != nil {
			return err
		}
	}
	_, err := r.Token()
	return err
}

// readSession decodes one in a single step, which is several times as fast as by tokens.
func (r *jsonReader) readSession() error {
	var members map[string]any
	if err := r.Decode(&members); errors.As(err, new(*json.UnmarshalTypeError)) || err == nil && members == nil {
		return errNoRecord
	} else if err != nil {
		return err
	}
	row := r.newRecord()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		row.flatten(name, members[name])
	}
	return r.add(row)
}

func (r *jsonReader) newRecord() record {
	return record{fmt.Sprint("session ", len(r.records)+1), map[field]string{}}
}

func (r *jsonReader) add(row record) error {
	if r.records = append(r.records, row); len(r.records) > MaxSessions {
		return errTooMany
	}
	return nil
}

// readObject reads a session, or a page of them.
func (r *jsonReader) readObject(depth int) error {
	row, isPage, continues := r.newRecord(), false, false
	for r.More() {
		token, err := r.Token()
		name, _ := token.(string)
		var value any
		if err == nil && slices.Contains([]string{"value", "sessions", "items"}, strings.ToLower(name)) {
			isPage, err = true, r.read(depth+1, true)
		} else if err == nil {
			err = r.Decode(&value)
		}
		if err != nil {
			return err
		}
		row.flatten(name, value)
		continues = continues || name == "continuationToken" && value != nil && value != ""
	}
	if isPage {
		r.continues = continues
	} else if err := r.add(row); err != nil {
		return err
	}
	_, err := r.Token()
	return err
}

// flatten spells a value as the columns of a CSV would.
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

package capacity

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxTitleLines is how many lines may come before the header.
	maxTitleLines = 50
	csvSeparators = ",;\t|"
)

// readCSV returns the records below the header, which is the first line with a column for the submit or start time.
func readCSV(text string) ([]record, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	skipped := 0
	for line := range strings.Lines(text) {
		for _, separator := range csvSeparators {
			columns := columnsOf(line, separator)
			if len(columns) > 1 && (slices.Contains(columns, submitted) || slices.Contains(columns, started)) {
				return readRows(csvReader(text, separator), columns, skipped)
			}
		}
		text = text[len(line):]
		skipped++
		if skipped > maxTitleLines {
			break
		}
	}
	return nil, errNoList
}

// columnsOf returns the field of each cell of a line, read as a header.
func columnsOf(line string, separator rune) []field {
	titles, _ := csvReader(line, separator).Read() // A line that cannot be read is not the header.
	columns := make([]field, len(titles))
	for i, title := range titles {
		columns[i] = fieldNamed(title)
	}
	return columns
}

func csvReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = !unicode.IsSpace(separator)
	return reader
}

// readRows returns a record for each row that is a session. skipped is the number of lines before the reader's first.
func readRows(reader *csv.Reader, columns []field, skipped int) (records []record, err error) {
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		row := record{place: fmt.Sprint("line ", skipped+line), fields: map[field]string{}}
		for i, cell := range cells {
			if i < len(columns) {
				row.set(columns[i], cell)
			} else if strings.TrimSpace(cell) != "" {
				return nil, fmt.Errorf("%s has more cells than the header: quote a text that holds the separator", row.place)
			}
		}
		switch when := row.first(submitted, started); {
		case fieldNamed(when) != "": // The header, which concatenated files repeat.
		case when == "" && row.first(state, ended) == "": // An empty row, a total or a footnote.
		case len(records) == MaxSessions:
			return nil, errTooMany
		default:
			records = append(records, row)
		}
	}
}

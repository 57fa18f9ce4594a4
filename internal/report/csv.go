package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"unicode"
)

// formulaStart matches where a spreadsheet would start a formula: at the start of a cell, or after a semicolon. In many
// locales a semicolon separates cells even inside quotes.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Zs}"]*[-=+@－＝＋＠])`)

// writeCSV writes rows as CSV, with formulas escaped. A nil cell is left empty.
func writeCSV(w io.Writer, rows [][]any) error {
	records := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			text := ""
			if cell != nil {
				text = formulaStart.ReplaceAllString(render(cell), "$1'$2")
			}
			records[i] = append(records[i], text)
		}
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	content := text.Bytes()
	if bytes.ContainsFunc(content, func(r rune) bool { return r > unicode.MaxASCII }) {
		content = append([]byte("\uFEFF"), content...) // Without a byte order mark, Excel assumes a legacy code page.
	}
	_, err := w.Write(content)
	return err
}

// known returns *value for use as a cell, or nil if value is nil.
func known[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

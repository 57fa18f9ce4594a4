package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"unicode"
)

// formulaStart finds where a spreadsheet would start a formula: at the head of a cell, or after a semicolon,
// which parts cells in much of the world whatever the quotes say.
var formulaStart = regexp.MustCompile(`(^|;)([\s\p{Zs}"]*[-=+@－＝＋＠])`)

// writeCSV writes a nil cell as an empty one.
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
		content = append([]byte("\uFEFF"), content...) // Without the mark, Excel reads a legacy code page.
	}
	_, err := w.Write(content)
	return err
}

// known gives a value for a cell, or nil if it is unknown.
func known[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

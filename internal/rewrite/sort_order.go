package rewrite

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/scan"
)

// sortOrder is the order that the inputs' row groups declare, in the output's columns. It is only a candidate: the
// writer declares as much of it as each new row group's values confirm.
type sortOrder struct {
	columns []parquet.SortingColumn
	// incomplete is set if an input declared an order that columns does not cover.
	incomplete bool
}

func (o *sortOrder) observe(file *scan.Reader) {
	for _, group := range file.RowGroups {
		if len(group.SortedBy) == 0 {
			continue
		}
		declared := inOutputColumns(file, group.SortedBy)
		if o.columns == nil {
			o.columns = declared
		}
		covered := len(declared) <= len(o.columns) && slices.Equal(declared, o.columns[:len(declared)])
		if !covered || len(declared) < len(group.SortedBy) {
			o.incomplete = true
		}
	}
}

// inOutputColumns translates a stored order, up to the first column that the output lacks.
func inOutputColumns(file *scan.Reader, stored []parquet.SortingColumn) (translated []parquet.SortingColumn) {
	for _, key := range stored {
		if key.Column >= len(file.Schema.Columns) {
			break
		}
		from := file.Schema.Columns[key.Column]
		key.Column = slices.IndexFunc(file.Output.Columns, func(to *parquet.Column) bool { return file.Copies(from, to) })
		if key.Column < 0 {
			break
		}
		translated = append(translated, key)
	}
	return translated
}

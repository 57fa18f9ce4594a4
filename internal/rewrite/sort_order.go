package rewrite

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

// sortOrder is the order that the inputs' row groups declare, in the output's columns. It is only a candidate: the
// writer declares as much of it as each new row group's values bear out.
type sortOrder struct {
	columns []parquet.SortingColumn
	// incomplete is set if an input declared an order that columns does not cover.
	incomplete bool
}

func (o *sortOrder) observe(file *fileRows) {
	for _, group := range file.RowGroups {
		if len(group.SortedBy) == 0 {
			continue
		}
		declared := file.inOutputColumns(group.SortedBy)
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
func (f *fileRows) inOutputColumns(stored []parquet.SortingColumn) (translated []parquet.SortingColumn) {
	for _, key := range stored {
		if key.Column >= len(f.Schema.Columns) {
			break
		}
		from := f.Schema.Columns[key.Column]
		key.Column = slices.IndexFunc(f.schema.Columns, func(to *parquet.Column) bool { return f.copies(from, to) })
		if key.Column < 0 {
			break
		}
		translated = append(translated, key)
	}
	return translated
}

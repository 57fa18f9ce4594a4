package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// Forbidden marks a definition level that has no counterpart in the output: a null in a required field.
const Forbidden = 0xff

// ErrRequiredNull is returned when a page contains a level that maps to Forbidden.
var ErrRequiredNull = errors.New("a field that may not be null is null")

// Conversion converts each value in from to the output column's type and appends it to to.
type Conversion func(to, from *Values) error

// Adapter describes how to turn a stored column into an output column.
type Adapter struct {
	From, To *Column
	// Levels maps each stored definition level to the output's. Nil leaves the levels unchanged.
	Levels []uint8
	// Convert is nil if the values stay as they are.
	Convert Conversion
	// ShapeOnly is set if the file lacks the output column. From is then another column under the same parents, whose
	// levels show which of those parents are null. SharedRep is the repetition level of their nearest common parent.
	ShapeOnly bool
	SharedRep uint8
}

// Apply returns a source of the adapted pages. If nothing changes it returns source itself, so that pages can still be
// copied without recompression.
func (a *Adapter) Apply(source PageSource) PageSource {
	if a.Levels == nil && a.Convert == nil {
		return source
	}
	return &adapted{PageSource: source, Adapter: a}
}

type adapted struct {
	PageSource
	*Adapter
	page       Page
	def        []uint8
	values     Values
	dictionary Dictionary
	converted  uint64 // Serial of the source dictionary that was last converted
}

func (a *adapted) Next() (*Page, error) {
	from, err := a.PageSource.Next()
	if err != nil {
		return nil, err
	}
	if a.ShapeOnly {
		a.copyShape(from)
	} else {
		a.page = Page{
			Rows: from.Rows, Entries: from.Entries, Rep: from.Rep, Def: from.Def,
			Dictionary: from.Dictionary, Indices: from.Indices, Values: from.Values,
		}
		a.mapLevels()
		err = a.convertValues()
	}
	if err == nil && slices.Contains(a.Levels, Forbidden) && slices.Contains(a.page.Def, Forbidden) {
		err = ErrRequiredNull
	}
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", a.From, err)
	}
	return &a.page, nil
}

func (a *adapted) copyShape(from *Page) {
	a.page.Reset(a.To)
	for entry := range from.Entries {
		if rep := from.RepLevel(entry); rep <= a.SharedRep {
			a.page.Add(a.To, rep, a.Levels[from.Level(entry, a.From)], nil)
		}
	}
}

func (a *adapted) mapLevels() {
	if a.Levels == nil || len(a.page.Def) == 0 {
		return
	}
	a.def = resize(a.def, a.page.Entries)
	for i, level := range a.page.Def {
		a.def[i] = a.Levels[level]
	}
	a.page.Def = a.def
}

func (a *adapted) convertValues() error {
	if a.Convert == nil {
		return nil
	}
	if from := a.page.Dictionary; from != nil {
		a.page.Dictionary = &a.dictionary
		if a.converted == from.Serial {
			return nil
		}
		a.converted = from.Serial
		a.dictionary.Reset(a.To.Width())
		a.dictionary.Renew()
		return a.Convert(&a.dictionary.Values, &from.Values)
	}
	a.values.Reset(a.To.Width())
	err := a.Convert(&a.values, &a.page.Values)
	a.page.Values = a.values
	return err
}

// constant is a source in which every row is the same.
type constant struct {
	page Page
	left int64
	part Page
}

// Constant returns a source of rows that all hold value, in a top-level column. If value is nil, the column may be
// nested, and its top-level field is null in every row.
func Constant(column *Column, value []byte, rows int64) PageSource {
	source := &constant{left: rows}
	size := int(min(rows, pageRows))
	source.page = Page{Rows: size, Entries: size, Values: Values{Width: column.Width()}}
	if value == nil {
		source.page.Def = make([]uint8, size)
		if column.MaxRep > 0 {
			source.page.Rep = source.page.Def
		}
		return source
	}
	source.page.Dictionary = &Dictionary{Values: Values{Width: column.Width()}}
	source.page.Indices = make([]uint32, size)
	source.page.Dictionary.Append(value)
	source.page.Dictionary.Renew()
	return source
}

func (c *constant) Next() (*Page, error) {
	if c.left == 0 {
		return nil, io.EOF
	}
	rows := int(min(c.left, int64(c.page.Rows)))
	c.left -= int64(rows)
	c.part = c.page.slice(position{}, position{rows, rows, min(rows, c.page.Len())})
	return &c.part, nil
}

func (c *constant) Close() {}

package parquet

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// Forbidden marks a definition level that has no counterpart in the output: a null in a required field.
const Forbidden = 0xff

// ErrRequiredNull is the error for a Forbidden level.
var ErrRequiredNull = errors.New("a field that may not be null is null")

// Conversion appends each value, in the output column's type.
type Conversion func(to, from *Values) error

// Adapter says how a stored column becomes an output column.
type Adapter struct {
	From, To *Column
	// Levels gives the output's definition level for each stored one. Nil leaves them as they are.
	Levels []uint8
	// Convert is nil if the values stay as they are.
	Convert Conversion
	// ShapeOnly is set if the file lacks the output column, and From is a relative that shows which of its parents
	// exist. SharedRep is then the repetition level of their nearest common parent.
	ShapeOnly bool
	SharedRep uint8
}

// Apply gives the source itself if there is nothing to change, so that its pages can still be copied.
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
	converted  uint64 // the serial of the dictionary that it was made from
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

// Constant gives rows that all hold value in a top-level leaf or, if it is nil, are null at the top of the column's path.
func Constant(column *Column, value []byte, rows int64) PageSource {
	source, size := &constant{left: rows}, int(min(rows, pageRows))
	source.page = Page{Rows: size, Entries: size, Values: Values{Width: column.Width()}}
	if value == nil {
		source.page.Def = make([]uint8, size)
		if column.MaxRep > 0 {
			source.page.Rep = source.page.Def
		}
		return source
	}
	source.page.Dictionary, source.page.Indices = &Dictionary{Values: Values{Width: column.Width()}}, make([]uint32, size)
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

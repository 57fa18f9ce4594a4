// Package parquettest writes and reads Parquet with arrow-go, so that tests do not judge our code by our code.
package parquettest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/laketune/laketune/internal/parquet"
)

// Entry is a value, a null or an empty list, with its levels.
type Entry struct {
	Rep, Def uint8
	Value    string // PLAIN bytes
}

// Columns holds the entries of each column of a schema.
type Columns [][]Entry

// Group is the value of a group node. A repeated node's value is a []any, a leaf's a string of PLAIN bytes,
// and nil is null.
type Group = map[string]any

// Shred turns rows into columns, as the Dremel paper describes.
func Shred(schema *parquet.Schema, rows []Group) Columns {
	columns := make(Columns, len(schema.Columns))
	for _, row := range rows {
		columns.present(schema.Root, row, 0)
	}
	return columns
}

func (c Columns) present(node *parquet.Node, value any, rep uint8) {
	if !node.Group {
		c[node.Column.Index] = append(c[node.Column.Index], Entry{rep, node.MaxDef, value.(string)})
		return
	}
	for _, child := range node.Children {
		var occurrences []any
		if member := value.(Group)[child.Name]; child.Repetition == parquet.Repeated {
			occurrences, _ = member.([]any)
		} else if member != nil {
			occurrences = []any{member}
		}
		childRep := rep
		for _, occurrence := range occurrences {
			c.present(child, occurrence, childRep)
			childRep = child.MaxRep
		}
		if len(occurrences) == 0 {
			for _, column := range child.Columns() {
				c[column.Index] = append(c[column.Index], Entry{Rep: rep, Def: node.MaxDef})
			}
		}
	}
}

// Rows formats each row as text, so that equal rows have equal text.
func (c Columns) Rows() (rows []string) {
	var texts []*strings.Builder
	for i, entries := range c {
		row := -1
		for _, entry := range entries {
			if entry.Rep == 0 {
				row++
			}
			if row == len(texts) {
				texts = append(texts, &strings.Builder{})
			}
			fmt.Fprintf(texts[row], "%d:%d/%d=%x ", i, entry.Rep, entry.Def, entry.Value)
		}
	}
	for _, text := range texts {
		rows = append(rows, text.String())
	}
	return rows
}

// Page returns the entries as one parquet.Page.
func Page(column *parquet.Column, entries []Entry) *parquet.Page {
	page := &parquet.Page{}
	page.Reset(column)
	for _, entry := range entries {
		page.Add(column, entry.Rep, entry.Def, []byte(entry.Value))
	}
	return page
}

// Entries reads a source to its end and returns its entries.
func Entries(column *parquet.Column, source parquet.PageSource) (entries []Entry, err error) {
	defer source.Close()
	for {
		page, err := source.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		present := 0
		for i := range page.Entries {
			entry := Entry{Rep: page.RepLevel(i), Def: page.Level(i, column)}
			if entry.Def == column.MaxDef {
				entry.Value, present = string(page.Value(present)), present+1
			}
			entries = append(entries, entry)
		}
	}
}

// Plain returns the PLAIN bytes of a number.
func Plain(number any) string {
	value, _ := binary.Append(nil, binary.LittleEndian, number)
	return string(value)
}

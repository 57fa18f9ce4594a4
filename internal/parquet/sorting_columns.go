package parquet

import (
	"errors"
	"io"

	"github.com/laketune/laketune/internal/parquet/thrift"
)

// SortingColumn is one key of the order in which a row group declares its rows to be.
type SortingColumn struct {
	Column                 int // an index into the schema's columns, which a stored footer may have wrong
	Descending, NullsFirst bool
}

func decodeSortingColumns(r *thrift.Reader) (keys []SortingColumn) {
	for _, length := range r.Elements {
		r.Require(length <= maxFields)
		var key SortingColumn
		for id := range r.Fields {
			switch id {
			case 1:
				key.Column = r.Count()
			case 2:
				key.Descending = r.Bool()
			case 3:
				key.NullsFirst = r.Bool()
			}
		}
		keys = append(keys, key)
	}
	return keys
}

func encodeSortingColumns(out *thrift.Writer, id int, keys []SortingColumn) {
	out.List(id, thrift.Struct, len(keys))
	for _, key := range keys {
		out.Struct(thrift.Element, func() {
			out.I32(1, key.Column)
			out.Bool(2, key.Descending)
			out.Bool(3, key.NullsFirst)
		})
	}
}

// verifiedOrder returns the leading keys by which the row group's finished chunks really are sorted. It checks the
// values, because sorted inputs produce a sorted output only if their ranges follow one another.
func (w *Writer) verifiedOrder(keys []SortingColumn) ([]SortingColumn, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	decided := NewRowMask(w.columns[0].chunk.rows)
	for i, key := range keys {
		sorted, err := w.columns[key.Column].isSorted(key, decided)
		if !sorted || err != nil {
			return keys[:i], err
		}
	}
	return keys, nil
}

// isSorted reports whether the chunk is sorted by key among rows that tie on all earlier keys. decided marks the rows
// that an earlier key already orders after their predecessor, and isSorted adds the rows that this key orders.
func (w *ColumnWriter) isSorted(key SortingColumn, decided RowMask) (bool, error) {
	if w.column.MaxRep > 0 || !w.chunk.ordered() {
		return false, nil
	}
	pages := w.writtenPages()
	defer pages.Close()
	var row int64
	var previous sortValue
	var kept []byte
	for page, err := pages.Next(); !errors.Is(err, io.EOF); page, err = pages.Next() {
		if err != nil {
			return false, err
		}
		values := 0
		for entry := range page.Entries {
			current := sortValue{null: page.Level(entry, w.column) < w.column.MaxDef}
			if !current.null {
				current.bytes = page.Value(values)
				values++
			}
			if row > 0 && decided[row/8]&(1<<(row%8)) == 0 {
				order := key.compare(w.column, previous, current)
				if order > 0 {
					return false, nil
				}
				if order < 0 {
					decided.Drop(row)
				}
			}
			previous = current
			row++
		}
		kept = append(kept[:0], previous.bytes...)
		previous.bytes = kept
	}
	return true, nil
}

type sortValue struct {
	bytes []byte
	null  bool
}

// compare returns a negative number if a must come before b, a positive one if after, and zero for a tie.
func (k SortingColumn) compare(column *Column, a, b sortValue) int {
	switch {
	case a.null && b.null:
		return 0
	case a.null || b.null:
		if a.null == k.NullsFirst {
			return -1
		}
		return 1
	}
	order := column.Compare(a.bytes, b.bytes)
	if order == 0 && column.isFloating() {
		// Arrow's engines sort -0 before +0 and other engines treat them as equal, so no order is valid for both.
		if last := len(a.bytes) - 1; a.bytes[last] != b.bytes[last] {
			return 1
		}
	}
	if k.Descending {
		return -order
	}
	return order
}

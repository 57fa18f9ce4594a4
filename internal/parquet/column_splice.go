package parquet

import "github.com/laketune/laketune/internal/parquet/snappy"

func (w *ColumnWriter) spliceable(page *Page) bool {
	size := page.stored.tail.Size
	return page.Rows == page.stored.decoded.Rows && w.column.Type != Boolean && size > 0 && size == len(page.Values.plain())
}

func (w *ColumnWriter) splice(page *Page) error {
	w.splicer.Add(len(w.pending.Values.Data), page.stored.tail, page.stored.body, page.stored.uncompressed)
	w.pending.appendValues(page)
	return w.endSplice(page)
}

func (w *ColumnWriter) endSplice(page *Page) error {
	if w.pending.appendLevels(page, w.column.MaxDef); w.pending.Rows >= pageRows || w.pending.Size() >= w.options.PageBytes {
		return w.flushPending()
	}
	return nil
}

// repeats are the values of a page that have occurred before.
type repeats struct {
	insertions []snappy.Edit
	before     []int // for each, the dictionary's entries that have occurred
}

// findRepeats reports whether the page is its whole dictionary in order, with few enough repeats to leave them
// uncompressed. Writers that start every column with a dictionary give such pages for distinct values.
func (w *ColumnWriter) findRepeats(page *Page) bool {
	from := page.Dictionary
	if from == nil || from.snappy == nil || w.pending.Dictionary != nil || w.options.Codec != Snappy ||
		len(page.Indices) < from.Len() || len(from.Data) > w.options.PageBytes {
		return false
	}
	const share = 32
	r, next, room := &w.repeats, uint32(0), len(from.snappy)/share
	r.insertions, r.before = r.insertions[:0], r.before[:0]
	for _, index := range page.Indices {
		if index == next {
			next++
			continue
		}
		text := from.Data[from.Offsets[index]:from.Offsets[index+1]]
		if room -= len(text); index > next || room < 0 {
			return false
		}
		at := int(from.Offsets[next])
		r.insertions, r.before = append(r.insertions, snappy.Edit{From: at, To: at, Text: text}), append(r.before, int(next))
	}
	return int(next) == from.Len()
}

func (w *ColumnWriter) spliceDictionary(page *Page) error {
	from, values, done := page.Dictionary, &w.pending.Values, 0
	w.splicer.AddEdited(len(values.Data), from.snappy, from.plain(), w.repeats.insertions)
	for i, before := range w.repeats.before {
		values.appendAll(new(from.slice(done, before)))
		values.Append(w.repeats.insertions[i].Text[lengthPrefix:])
		done = before
	}
	values.appendAll(new(from.slice(done, from.Len())))
	return w.endSplice(page)
}

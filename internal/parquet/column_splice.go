package parquet

import "github.com/laketune/laketune/internal/parquet/snappy"

// spliceable reports whether the page's compressed values can be appended to the pending page as they are.
func (w *ColumnWriter) spliceable(page *Page) bool {
	size := page.stored.tail.Size
	return page.Rows == page.stored.decoded.Rows && size > 0 && size == len(page.Values.plain()) && w.splices()
}

// splices reports whether the column's pages are always PLAIN, which splicing requires.
func (w *ColumnWriter) splices() bool { return w.column.Type != Boolean && w.alternatives() == 0 }

func (w *ColumnWriter) splice(page *Page) error {
	w.startSplice(page)
	w.splicer.Add(page.stored.tail, page.stored.body, page.stored.uncompressed)
	return w.endSplice(page)
}

// startSplice compresses the values that are pending, since they come before those to be spliced.
func (w *ColumnWriter) startSplice(spliced *Page) {
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	if w.pending.Len() > 0 {
		w.recordBounds(&w.pending, scratch)
		w.splicer.AddText(w.pending.Values.plain())
		w.pending.Values.Reset(w.column.Width())
	}
	w.recordBounds(spliced, scratch)
}

func (w *ColumnWriter) endSplice(page *Page) error {
	w.pending.appendLevels(page, w.column.MaxDef)
	if w.pending.Rows >= w.pageRows || w.pendingSize() >= w.options.PageBytes {
		return w.flushPending()
	}
	return nil
}

// findRepeats reports whether the page lists its whole dictionary in order, with so few repeats that they can be
// inserted uncompressed. It stores the insertions in w.repeats. Writers that start every column with a dictionary
// produce such pages for mostly distinct values.
func (w *ColumnWriter) findRepeats(page *Page) bool {
	from := page.Dictionary
	if from == nil || from.snappy == nil || w.pending.Dictionary != nil || w.options.Codec != Snappy ||
		len(page.Indices) < from.Len() || len(from.Data) > w.options.PageBytes || !w.splices() {
		return false
	}
	const share = 32
	next := uint32(0)
	room := len(from.snappy) / share
	w.repeats = w.repeats[:0]
	for _, index := range page.Indices {
		if index == next {
			next++
			continue
		}
		text := from.Data[from.Offsets[index]:from.Offsets[index+1]]
		room -= len(text)
		if index > next || room < 0 {
			return false
		}
		at := int(from.Offsets[next])
		w.repeats = append(w.repeats, snappy.Edit{From: at, To: at, Text: text})
	}
	return int(next) == from.Len()
}

// spliceDictionary appends the page's compressed dictionary as PLAIN values, with w.repeats inserted.
func (w *ColumnWriter) spliceDictionary(page *Page) error {
	from := page.Dictionary
	w.startSplice(&Page{Values: from.Values})
	w.splicer.AddEdited(from.snappy, from.plain(), w.repeats)
	return w.endSplice(page)
}

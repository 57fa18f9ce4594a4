package parquet

import (
	"errors"
	"io"
)

// A chunk starts with a dictionary, since values that hardly repeat within one page may do so over many. Whether it paid
// is decided when the dictionary is full or the chunk ends, by writing the same pages without it.

// outgrowsDictionary does not wait for the limit if the values hardly repeat, and either the last chunk had no use for its
// dictionary or the sources had another encoding.
func (w *ColumnWriter) outgrowsDictionary() bool {
	const telling = 8192
	if len(w.dictionary.Data) > w.dictionaryLimit {
		return true
	}
	return w.dictionary.count >= telling && w.hardlyRepeats() && (w.outgrown || w.alternatives() != 0)
}

func (w *ColumnWriter) hardlyRepeats() bool {
	values := w.valuesInChunk()
	return int64(w.dictionary.count) > values-values/50
}

func (w *ColumnWriter) valuesInChunk() int64 {
	return w.chunk.entries - w.chunk.nulls + int64(w.pending.Len())
}

// dictionaryIsFull raises the dictionary's limit if the column needs that, and otherwise ends the dictionary.
func (w *ColumnWriter) dictionaryIsFull() error {
	needed, err := w.needsLargerDictionary()
	if err != nil {
		return err
	}
	if needed && w.raiseDictionaryLimit() {
		return nil
	}
	w.outgrown = true
	return w.endDictionary()
}

// needsLargerDictionary reports whether the column would be larger than its sources without one. That happens where each
// source repeats values of its own.
func (w *ColumnWriter) needsLargerDictionary() (bool, error) {
	hint := w.hint()
	if hint.Encodings&dictionaryEncodings == 0 || w.hardlyRepeats() || w.holdsHugeValue() {
		return false, nil
	}
	// A sort can part the repeats for good, so there they must have shown already.
	if w.options.Reordered && w.valuesInChunk() < 2*int64(w.dictionary.count) {
		return false, nil
	}
	rowBytes, err := w.sampleWithoutDictionary()
	return rowBytes > hint.BytesPerRow, err
}

// raiseDictionaryLimit takes memory from what the writer's columns share, and reports whether there was enough.
// The column keeps it, as it does its buffers.
func (w *ColumnWriter) raiseDictionaryLimit() bool {
	wanted := len(w.dictionary.Data) + len(w.dictionary.Data)/2 - w.dictionaryLimit
	if w.spareBytes.Add(-int64(wanted)) < 0 {
		w.spareBytes.Add(int64(wanted))
		return false
	}
	w.dictionaryLimit += wanted
	return true
}

// holdsHugeValue reports whether one row took the dictionary far past its limit. Copies of it would cost too much memory.
func (w *ColumnWriter) holdsHugeValue() bool {
	return len(w.dictionary.Data) > w.dictionaryLimit+UsualBytes+UsualBytes/2
}

// endDictionary finishes the pages that index the dictionary, or replaces them if they are smaller without it.
// Later pages of the chunk hold their own values.
func (w *ColumnWriter) endDictionary() error {
	w.estimates = estimates{}
	distinct := int64(w.dictionary.count) == w.valuesInChunk()
	if distinct && w.chunk.rows == 0 && !w.holdsHugeValue() {
		// The dictionary alone is as large as the values, and no page uses it yet.
		w.pending.Values.appendIndexed(&w.dictionary.Values, w.pending.Indices)
		w.pending.Dictionary, w.pending.Indices = nil, w.pending.Indices[:0]
		w.noted, w.notesEarly = pageSummary{}, false
		return nil
	}
	if err := w.flushPending(); err != nil {
		return err
	}
	w.pending.Dictionary = nil
	if err := w.addDictionaryPage(); err != nil {
		return err
	}
	if !w.mayBeSmallerWithoutDictionary(0, 0) {
		return nil
	}
	return w.dropDictionaryIfLarger()
}

// mayBeSmallerWithoutDictionary reports whether a trial is worthwhile, once the chunk has some more bytes and rows.
// It is not where values repeat often and the column is doing as well as its sources.
func (w *ColumnWriter) mayBeSmallerWithoutDictionary(bytes, rows int) bool {
	const clearRepeats = 8
	if w.holdsHugeValue() {
		return false
	}
	return w.valuesInChunk() < clearRepeats*int64(w.dictionary.count) || w.overAllowance(bytes, rows) || w.alternatives() != 0
}

func (w *ColumnWriter) addDictionaryPage() error {
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	codec, plain := w.options.Codec, w.dictionary.Data
	var err error
	if scratch.compressed, err = codec.compress(scratch.compressed, plain, usualEffort); err != nil {
		return err
	}
	for effort := moreEffort; effort <= w.highestEffort(len(plain)); effort++ {
		// Shrinking a small part of the chunk would not be worth the time.
		const leastShare = 10
		if !w.overAllowance(len(scratch.compressed), 0) || int64(len(scratch.compressed)) < w.chunk.size/leastShare {
			break
		}
		if scratch.rival, err = codec.compress(scratch.rival, plain, effort); err != nil {
			return err
		}
		if len(scratch.rival) < len(scratch.compressed) {
			scratch.compressed, scratch.rival = scratch.rival, scratch.compressed
		}
	}
	w.chunk.addDictionary(&w.dictionary.Values, scratch.compressed)
	return nil
}

// dropDictionaryIfLarger keeps a dictionary that costs only a little, since readers can skip a chunk by it.
func (w *ColumnWriter) dropDictionaryIfLarger() error {
	const hopelessExcess = 1.1
	indexed := w.chunk
	bytesPerRow := float64(indexed.size) / float64(indexed.rows)
	plain, err := w.withoutDictionary(w.writtenPages(), func(partial *chunkWriter) bool {
		return float64(partial.size) > hopelessExcess*bytesPerRow*float64(partial.rows)
	})
	if err != nil {
		return err
	}
	if plain.chunk.rows < indexed.rows || float64(plain.chunk.size) > worthwhileShare*float64(indexed.size) {
		plain.chunk.release()
		return nil
	}
	indexed.release()
	w.chunk, w.valueFormat, w.pageRows, w.outgrown = plain.chunk, plain.valueFormat, plain.pageRows, true
	return nil
}

// sampleWithoutDictionary returns what each of the chunk's first rows would take without the dictionary.
func (w *ColumnWriter) sampleWithoutDictionary() (rowBytes float64, err error) {
	var pages PageSource = &Pages{&w.pending}
	if w.chunk.rows > 0 {
		pages = w.writtenPages()
	}
	sample, err := w.withoutDictionary(pages, func(*chunkWriter) bool { return true })
	if err != nil {
		return 0, err
	}
	defer sample.chunk.release()
	if sample.chunk.rows == 0 {
		return hugeRowBytes, nil
	}
	return float64(sample.chunk.size) / float64(sample.chunk.rows), nil
}

// hugeRowBytes is the most that a trial copies at once.
const hugeRowBytes = 4 * UsualBytes

// withoutDictionary writes some of the chunk's pages with another writer, whose chunk the caller must release, and closes
// their source. It stops after the first page for which enough holds, and before a huge row.
func (w *ColumnWriter) withoutDictionary(pages PageSource, enough func(partial *chunkWriter) bool) (*ColumnWriter, error) {
	defer pages.Close()
	plain := &ColumnWriter{column: w.column, options: w.options}
	plain.startFile()
	plain.pending.Dictionary = nil
	w.dictionary.Renew()
	if err := plain.repackUntil(pages, enough); err != nil {
		plain.chunk.release()
		return nil, err
	}
	return plain, nil
}

func (w *ColumnWriter) repackUntil(pages PageSource, enough func(*chunkWriter) bool) error {
	for {
		page, err := pages.Next()
		if errors.Is(err, io.EOF) {
			return w.flushPending()
		}
		if err != nil {
			return err
		}
		step := max(1, w.options.PageBytes/w.bytesPerRow(page))
		for from := (position{}); from.row < page.Rows; {
			to := page.advance(from, min(page.Rows-from.row, step), w.column.MaxDef)
			part := page.slice(from, to)
			from = to
			if w.column.MaxRep > 0 && part.ExpandedBytes() > hugeRowBytes {
				return nil
			}
			if err := w.repack(&part); err != nil {
				return err
			}
			if w.chunk.rows > 0 && enough(w.chunk) {
				return nil
			}
		}
	}
}

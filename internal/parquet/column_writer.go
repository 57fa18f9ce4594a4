package parquet

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/laketune/laketune/internal/parquet/snappy"
)

const (
	// pageRows is where scans stop getting faster with larger pages.
	pageRows = 20_000
	// longPageRows is for columns that pages of the usual size would make larger than their sources.
	longPageRows = 8 * pageRows
	// A stored page with this many rows or bytes is copied. Smaller ones would slow every later scan.
	copyRows  = 8192
	copyBytes = 256 << 10
	// From this size a smaller Snappy page has found most of the repeats that it would in a large one, so it is spliced.
	spliceBytes = 32 << 10
)

// Summary describes the values that were written to a column.
type Summary struct {
	Bounds
	// Nulls counts the entries at each definition level below the column's highest.
	Nulls []int64
	// FilterDropped is set if a chunk lacks the bloom filter that was asked for, because one of the allowed size would
	// have let most values pass.
	FilterDropped bool
}

// NullsAbove counts the entries in which the node, one on the column's path, or a parent of it is null.
func (s *Summary) NullsAbove(node *Node) (nulls int64) {
	for _, count := range s.Nulls[:node.MaxDef] {
		nulls += count
	}
	return nulls
}

// ColumnWriter turns one column's pages into chunks. A chunk is dictionary-encoded until its dictionary passes the
// limit, unless it is smaller without one. Other pages are PLAIN, or in an encoding that the hints allow.
type ColumnWriter struct {
	column  *Column
	options *WriterOptions
	summary Summary
	chunk   *chunkWriter

	dictionary dictionaryBuilder
	pending    Page // indexes the dictionary until that is full
	// outgrown is set if the last chunk gave up its dictionary.
	outgrown bool
	// dictionaryLimit may be raised, out of spareBytes, which all of a writer's columns share.
	dictionaryLimit int
	spareBytes      *atomic.Int64

	pageRows                 int
	indexFormat, valueFormat formatChoice

	// held is a stored page that will be copied if all of its rows arrive within this row group.
	held     *storedPage
	heldRows int

	longs   snappy.LongsEncoder
	splicer snappy.Splicer // has the values of pending's rows that come before its own
	repeats []snappy.Edit  // put back the values of a page that have occurred before
	noted   pageSummary    // of the values that were spliced or noted early, and then of the whole page
	// notesEarly is decided before pending's first value, so it holds for all of them.
	notesEarly bool

	estimates estimates

	longestEntry int // of the input dictionary with serial measured
	measured     uint64
}

type pageScratch struct {
	pageEncoder
	boundsFinder
	values valueEncoder
	rival  []byte // another body for the page in compressed
}

var pageScratches = sync.Pool{New: func() any { return new(pageScratch) }}

func (w *ColumnWriter) startFile() {
	w.summary, w.longs = Summary{Nulls: make([]int64, w.column.MaxDef)}, snappy.LongsEncoder{}
	w.pageRows, w.indexFormat, w.valueFormat = pageRows, formatChoice{}, formatChoice{}
	w.startChunk()
}

func (w *ColumnWriter) startChunk() {
	budget := w.options.Budget
	w.chunk = &chunkWriter{column: w.column, codec: w.options.Codec, spool: budget.NewSpool(), filter: budget.NewSpool()}
	w.estimates = estimates{}
	w.dictionary.reset(w.column.Width())
	w.pending.Reset(w.column)
	if w.options.DictionaryBytes > 0 && w.column.Type != Boolean {
		w.pending.Dictionary = &w.dictionary.Dictionary
	}
}

// Write adds rows. If they are part of a source's page, the source must stay on that page until the rest has been
// written or the row group has ended.
func (w *ColumnWriter) Write(page *Page) error {
	if w.held == nil && w.takesStored(page) {
		if stored := page.stored; stored.decoded.Rows >= copyRows || stored.uncompressedSize >= copyBytes {
			w.held, w.heldRows = stored, 0
		} else if w.spliceable(page) {
			return w.splice(page)
		}
	}
	if w.held == nil && w.findRepeats(page) {
		return w.spliceDictionary(page)
	}
	if w.held == nil {
		return w.repack(page)
	}
	if page.stored != w.held || page.firstRow != w.heldRows {
		return errors.New("internal error: a page was left half written")
	}
	if w.heldRows += page.Rows; w.heldRows < w.held.decoded.Rows {
		return nil
	}
	stored := w.held
	w.held = nil
	if err := w.flushPending(); err != nil {
		return err
	}
	return w.emit(stored.decoded, stored)
}

// takesStored reports whether the page's compressed bytes could go into the chunk.
func (w *ColumnWriter) takesStored(page *Page) bool {
	stored, to := page.stored, w.column
	if stored == nil || page.firstRow != 0 || w.pending.Dictionary != nil || stored.codec != w.options.Codec {
		return false
	}
	from := stored.column
	return from.Type == to.Type && from.Width() == to.Width() && from.MaxDef == to.MaxDef && from.MaxRep == to.MaxRep
}

func (w *ColumnWriter) repack(page *Page) error {
	step := max(1, w.options.PageBytes/w.bytesPerRow(page))
	tooLong := w.checkSpelling(page)
	for from := (position{}); from.row < page.Rows; {
		if w.pending.Dictionary == nil && tooLong != nil {
			return tooLong
		}
		to := page.advance(from, min(page.Rows-from.row, w.pageRows-w.pending.Rows, step), w.column.MaxDef)
		part := page.slice(from, to)
		from = to

		w.pending.appendLevels(&part, w.column.MaxDef)
		if w.pending.Dictionary != nil {
			w.noteEarly(&part)
			w.pending.Indices = w.dictionary.appendIndices(w.pending.Indices, &part)
		} else {
			w.pending.appendValues(&part)
		}
		if w.pending.Dictionary != nil && w.outgrowsDictionary() {
			if err := w.dictionaryIsFull(); err != nil {
				return err
			}
		}
		if w.pending.Rows >= w.pageRows || w.pendingSize() >= w.options.PageBytes {
			if err := w.flushPending(); err != nil {
				return err
			}
		}
	}
	return nil
}

// bytesPerRow errs high for a dictionary's indices, since a few bytes of them can stand for gigabytes of values.
func (w *ColumnWriter) bytesPerRow(page *Page) int {
	size := len(page.Values.plain())
	if from := page.Dictionary; from != nil {
		if w.measured != from.Serial {
			w.measured, w.longestEntry = from.Serial, from.longest()
		}
		size = len(page.Indices) * w.longestEntry
	}
	return 1 + (size+len(page.Rep))/max(page.Rows, 1)
}

func (w *ColumnWriter) pendingSize() int {
	spliced, _ := w.splicer.Sizes()
	return spliced + w.pending.Size()
}

func (w *ColumnWriter) flushPending() error {
	if w.pending.Rows == 0 {
		return nil
	}
	err := w.emit(&w.pending, nil)
	dictionary := w.pending.Dictionary
	w.pending.Reset(w.column)
	w.pending.Dictionary = dictionary
	return err
}

func (w *ColumnWriter) noteValues(page *Page, scratch *pageScratch) {
	if slices.Contains(w.options.Opaque, w.column) {
		w.noted.NaN = true
		return
	}
	bounds := scratch.find(w.column, page)
	if w.noted.include(w.column, bounds); bounds.NaN {
		w.noted.nans += countNaNs(w.column, page)
	}
}

// noteEarly bounds numbers while they are at hand. Fetching them back from a large dictionary would miss the cache.
func (w *ColumnWriter) noteEarly(next *Page) {
	const cachedBytes = 64 << 10
	if width := w.dictionary.Width; w.pending.Len() == 0 {
		w.notesEarly = (width == 4 || width == 8) && len(w.dictionary.Data) > cachedBytes
	}
	if !w.notesEarly {
		return
	}
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	w.noteValues(next, scratch)
}

// emit adds a page to the chunk: as it was stored, if that is given.
func (w *ColumnWriter) emit(page *Page, stored *storedPage) error {
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	if !w.notesEarly {
		w.noteValues(page, scratch)
	}
	noted := w.noted
	w.noted, w.notesEarly = pageSummary{Bounds: Bounds{Min: noted.Min[:0], Max: noted.Max[:0]}}, false
	w.summary.include(w.column, noted.Bounds)
	for level := range w.summary.Nulls {
		nulls := int64(countLevel(page.Def, uint8(level)))
		w.summary.Nulls[level], noted.nulls = w.summary.Nulls[level]+nulls, noted.nulls+nulls
	}
	if stored != nil {
		return w.chunk.addPage(page, noted, pageHeader{uncompressedSize: stored.uncompressedSize}, stored.body, &scratch.header)
	}
	if spliced, _ := w.splicer.Sizes(); spliced > 0 {
		head, values := scratch.encode(w.column, page)
		scratch.compressed = w.splicer.Encode(scratch.compressed, head, values)
		header := pageHeader{uncompressedSize: len(head) + spliced + len(values)}
		return w.chunk.addPage(page, noted, header, scratch.compressed, &scratch.header)
	}
	header, err := w.compress(page, scratch)
	if err != nil {
		return err
	}
	return w.chunk.addPage(page, noted, header, scratch.compressed, &scratch.header)
}

// releaseHeld repacks the part of a held page that has arrived.
func (w *ColumnWriter) releaseHeld() error {
	if w.held == nil {
		return nil
	}
	whole := w.held.decoded
	w.held = nil
	return w.repack(new(whole.slice(position{}, whole.advance(position{}, w.heldRows, w.column.MaxDef))))
}

func (w *ColumnWriter) finishChunk() error {
	if err := w.releaseHeld(); err != nil {
		return err
	}
	if w.chunk.rows == 0 && w.pending.Rows == 0 {
		return nil
	}
	if w.pending.Dictionary != nil {
		w.outgrown = false
		if err := w.endDictionary(); err != nil {
			return err
		}
	}
	if err := w.flushPending(); err != nil {
		return err
	}
	return w.addFilter()
}

package parquet

import (
	"io"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet/thrift"
)

// chunkWriter gathers one column's finished pages for one row group, and describes them in the footer.
type chunkWriter struct {
	column *Column
	codec  Codec

	dictionary []byte // the whole page
	spool      *memory.Spool
	pages      []pageEntry
	filter     *memory.Spool // the bloom filter with its header, or nothing

	bounds                 Bounds
	rows, entries, nulls   int64
	nans                   int64
	indexedPages           int // these come first
	unindexedValues        int64
	size, uncompressedSize int64
	indexSize              int64

	// Set as the file is laid out.
	offset, dataOffset       int64
	columnIndex, offsetIndex extent
	filterAt                 extent
}

type extent struct{ offset, size int64 }

type pageEntry struct {
	size, firstRow, nulls int64
	bounds                Bounds
	encoding              encoding
}

// pageSummary describes the entries of a page.
type pageSummary struct {
	Bounds
	nulls, nans int64
}

// addPage appends a data page. The caller sets the encoding and the uncompressed size in header.
func (c *chunkWriter) addPage(page *Page, summary pageSummary, header pageHeader, body []byte, scratch *[]byte) error {
	header.kind = dataPageV1
	header.entries = page.Entries
	if page.Dictionary != nil {
		c.indexedPages++
	} else {
		c.unindexedValues += int64(page.Entries) - summary.nulls
	}
	*scratch = header.encode((*scratch)[:0], body)
	entry := pageEntry{int64(len(*scratch) + len(body)), c.rows, summary.nulls, summary.shortened(c.column), header.encoding}
	c.pages = append(c.pages, entry)
	c.bounds.include(c.column, summary.Bounds)
	c.rows += int64(page.Rows)
	c.entries += int64(page.Entries)
	c.nulls += entry.nulls
	c.nans += summary.nans
	c.size += entry.size
	c.uncompressedSize += int64(len(*scratch) + header.uncompressedSize)
	c.indexSize += int64(16 + len(entry.bounds.Min) + len(entry.bounds.Max))
	if _, err := c.spool.Write(*scratch); err != nil {
		return err
	}
	_, err := c.spool.Write(body)
	return err
}

// addDictionary sets the chunk's dictionary page. body is the compressed form of values.
func (c *chunkWriter) addDictionary(values *Values, body []byte) {
	header := pageHeader{
		kind: dictionaryPage, uncompressedSize: len(values.Data), entries: values.Len(), encoding: encodingPlainDictionary,
	}
	c.dictionary = append(header.encode(nil, body), body...)
	c.size += int64(len(c.dictionary))
	c.uncompressedSize += int64(len(c.dictionary) - len(body) + len(values.Data))
}

// metadataSize estimates the chunk's share of the footer and the page index.
func (c *chunkWriter) metadataSize() int64 { return 150 + int64(len(c.column.Name)) + c.indexSize }

func (c *chunkWriter) release() {
	c.spool.Release()
	c.filter.Release()
}

func (c *chunkWriter) drain(out io.Writer) error {
	if _, err := out.Write(c.dictionary); err != nil {
		return err
	}
	c.dictionary = nil
	return c.spool.Drain(out)
}

// ordered reports whether readers can rely on the chunk's bounds. The format defines no order for INT96.
func (c *chunkWriter) ordered() bool { return c.column.Type != Int96 && !c.bounds.NaN }

func (c *chunkWriter) encodeColumnIndex(w *thrift.Writer) {
	eachPage := func(id int, of thrift.Type, write func(*pageEntry)) {
		w.List(id, of, len(c.pages))
		for i := range c.pages {
			write(&c.pages[i])
		}
	}
	eachPage(1, thrift.Bool, func(page *pageEntry) { w.Bool(thrift.Element, !page.bounds.Any) })
	eachPage(2, thrift.Binary, func(page *pageEntry) { w.Bytes(thrift.Element, page.bounds.Min) })
	eachPage(3, thrift.Binary, func(page *pageEntry) { w.Bytes(thrift.Element, page.bounds.Max) })
	const unordered = 0
	w.I32(4, unordered)
	eachPage(5, thrift.I64, func(page *pageEntry) { w.I64(thrift.Element, page.nulls) })
	if c.column.isFloating() { // A chunk with a NaN has no column index.
		eachPage(8, thrift.I64, func(*pageEntry) { w.I64(thrift.Element, 0) })
	}
}

func (c *chunkWriter) encodeOffsetIndex(w *thrift.Writer) {
	w.List(1, thrift.Struct, len(c.pages))
	offset := c.dataOffset
	for _, page := range c.pages {
		w.Struct(thrift.Element, func() {
			w.I64(1, offset)
			w.I32(2, int(page.size))
			w.I64(3, page.firstRow)
		})
		offset += page.size
	}
}

func (c *chunkWriter) encode(w *thrift.Writer) {
	w.I64(2, 0)
	w.Struct(3, func() { c.encodeMetadata(w) })
	w.I64(4, c.offsetIndex.offset)
	w.I32(5, int(c.offsetIndex.size))
	if c.ordered() {
		w.I64(6, c.columnIndex.offset)
		w.I32(7, int(c.columnIndex.size))
	}
}

func (c *chunkWriter) encodeMetadata(w *thrift.Writer) {
	type pageCount struct {
		kind  pageType
		how   encoding
		count int
	}
	encodings := []encoding{encodingRLE}
	var counts []pageCount
	if c.indexedPages > 0 {
		encodings = append(encodings, encodingPlainDictionary)
		counts = []pageCount{{dictionaryPage, encodingPlainDictionary, 1}, {dataPageV1, encodingPlainDictionary, c.indexedPages}}
	}
	var pagesBy [encodingByteStreamSplit + 1]int
	for _, page := range c.pages[c.indexedPages:] {
		pagesBy[page.encoding]++
	}
	for how, pages := range pagesBy {
		if pages == 0 {
			continue
		}
		counts = append(counts, pageCount{dataPageV1, encoding(how), pages})
		if encoding(how) != encodingRLE {
			encodings = append(encodings, encoding(how))
		}
	}

	w.I32(1, int(c.column.Type))
	w.List(2, thrift.I32, len(encodings))
	for _, how := range encodings {
		w.I32(thrift.Element, int(how))
	}
	w.List(3, thrift.Binary, len(c.column.Path))
	for _, node := range c.column.Path {
		w.Bytes(thrift.Element, []byte(node.Name))
	}
	w.I32(4, int(c.codec))
	w.I64(5, c.entries)
	w.I64(6, c.uncompressedSize)
	w.I64(7, c.size)
	w.I64(9, c.dataOffset)
	if c.indexedPages > 0 {
		w.I64(11, c.offset)
	}
	w.Struct(12, func() { c.encodeStatistics(w) })
	w.List(13, thrift.Struct, len(counts))
	for _, pages := range counts {
		w.Struct(thrift.Element, func() {
			w.I32(1, int(pages.kind))
			w.I32(2, int(pages.how))
			w.I32(3, pages.count)
		})
	}
	if c.filterAt.size > 0 {
		w.I64(14, c.filterAt.offset)
		w.I32(15, int(c.filterAt.size))
	}
}

func (c *chunkWriter) encodeStatistics(w *thrift.Writer) {
	w.I64(3, c.nulls)
	if c.ordered() && c.bounds.Any {
		short := c.bounds.shortened(c.column)
		w.Bytes(5, short.Max)
		w.Bytes(6, short.Min)
		w.Bool(7, len(short.Max) == len(c.bounds.Max))
		w.Bool(8, len(short.Min) == len(c.bounds.Min))
	}
	if c.column.isFloating() { // Without the count, a reader must assume that there are NaNs.
		w.I64(9, c.nans)
	}
}

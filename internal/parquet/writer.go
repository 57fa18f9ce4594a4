package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet/thrift"
)

// createdBy has the shape that parquet-java must be able to parse before it trusts the bounds of byte arrays.
const createdBy = "laketune version 1.0.0 (build page-writer)"

// UsualBytes is the limit on a page and on a dictionary that other writers have taught readers to expect.
const UsualBytes = 1 << 20

// WriterOptions shape a file.
type WriterOptions struct {
	Codec Codec
	// DictionaryBytes is the size at which a chunk turns PLAIN. Zero makes every page PLAIN.
	DictionaryBytes int
	// PageBytes is the size at which a page ends. Zero means UsualBytes.
	PageBytes int
	KeyValues map[string]string
	// Budget holds a row group's pages until it ends. Nil means a budget of the default size.
	Budget *memory.Budget
	// Opaque are columns whose order means nothing to readers, so that they are given no bounds.
	Opaque []*Column
}

// Writer writes V1 pages with PLAIN and dictionary encodings only, which every engine reads, and a page index.
// Different columns may be written concurrently. It ends with Close or Abandon.
type Writer struct {
	out       *bufio.Writer
	schema    *Schema
	options   WriterOptions
	columns   []ColumnWriter
	rowGroups [][]*chunkWriter
	offset    int64
	metadata  int64 // estimated, for the row groups that have ended
	draining  bug.Group
}

// NewWriter starts a file.
func NewWriter(out io.Writer, schema *Schema, options WriterOptions) *Writer {
	options.PageBytes = cmp.Or(options.PageBytes, UsualBytes)
	if options.Budget == nil {
		options.Budget = memory.Of(memory.Default)
	}
	w := &Writer{schema: schema, options: options, columns: make([]ColumnWriter, len(schema.Columns))}
	for i, column := range schema.Columns {
		w.columns[i] = ColumnWriter{column: column, options: &w.options}
	}
	w.Restart(out)
	return w
}

// Restart follows a Close that succeeded with another file. It keeps the columns' buffers, which are slow to grow again.
func (w *Writer) Restart(out io.Writer) {
	w.out, w.rowGroups, w.offset = bufio.NewWriterSize(out, 16<<10), nil, int64(len(magic))
	_, _ = w.out.WriteString(magic) // Only buffered, so it cannot fail.
	for i := range w.columns {
		w.columns[i].startFile()
	}
}

// Column gives the writer of the schema's i-th column.
func (w *Writer) Column(i int) *ColumnWriter { return &w.columns[i] }

// Summaries describes each column's values in the row groups that have ended.
func (w *Writer) Summaries() []Summary {
	summaries := make([]Summary, len(w.columns))
	for i := range w.columns {
		summaries[i] = w.columns[i].summary
	}
	return summaries
}

// SizeAtMost quickly gives a size that the file would hardly pass if it were closed now. After Close it is exact.
func (w *Writer) SizeAtMost() int64 {
	size := w.offset + w.metadata
	for i := range w.columns {
		if w.columns[i].chunk != nil {
			size += w.columns[i].sizeAtMost()
		}
	}
	return size
}

// Measure gives about the size that the file would have if it were closed now.
func (w *Writer) Measure() (int64, error) {
	var total atomic.Int64
	err := w.eachColumn(func(column *ColumnWriter) error {
		size, err := column.measure()
		total.Add(size)
		return err
	})
	return w.offset + w.metadata + total.Load(), err
}

func (w *Writer) eachColumn(work func(*ColumnWriter) error) error {
	return InParallel(len(w.columns), func(i int) error { return work(&w.columns[i]) })
}

// InParallel does some numbered pieces of work on all cores, and gives the first error.
func InParallel(count int, work func(i int) error) error {
	var running bug.Group
	running.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		running.Go(func() error { return work(i) })
	}
	return running.Wait()
}

// EndRowGroup needs every column to have had the same rows. The pages go out while the next row group is written.
func (w *Writer) EndRowGroup() error {
	if err := cmp.Or(w.eachColumn((*ColumnWriter).finishChunk), w.draining.Wait()); err != nil {
		return err
	}
	chunks := make([]*chunkWriter, len(w.columns))
	for i := range w.columns {
		chunks[i] = w.columns[i].chunk
		if chunks[i].rows != chunks[0].rows {
			return fmt.Errorf("column %s has %d rows in a row group of %d", chunks[i].column, chunks[i].rows, chunks[0].rows)
		}
	}
	if chunks[0].rows == 0 {
		return nil
	}
	for i, chunk := range chunks {
		chunk.offset, chunk.dataOffset = w.offset, w.offset+int64(len(chunk.dictionary))
		w.offset += chunk.size
		w.metadata += chunk.metadataSize()
		w.columns[i].startChunk()
	}
	w.rowGroups = append(w.rowGroups, chunks)
	w.draining.Go(func() error {
		for _, chunk := range chunks {
			if err := chunk.drain(w.out); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

// Close ends the last row group and writes the page index and the footer.
func (w *Writer) Close() error {
	defer w.Abandon()
	if err := cmp.Or(w.EndRowGroup(), w.draining.Wait()); err != nil {
		return err
	}
	var tail thrift.Writer
	message := func(fields func(*thrift.Writer)) extent {
		start := len(tail.Data)
		tail.Struct(thrift.Element, func() { fields(&tail) })
		return extent{w.offset + int64(start), int64(len(tail.Data) - start)}
	}
	chunks := slices.Concat(w.rowGroups...)
	for _, chunk := range chunks {
		if chunk.ordered() {
			chunk.columnIndex = message(chunk.encodeColumnIndex)
		}
	}
	for _, chunk := range chunks {
		chunk.offsetIndex = message(chunk.encodeOffsetIndex)
	}
	footer := message(w.encodeFooter)
	data := append(binary.LittleEndian.AppendUint32(tail.Data, uint32(footer.size)), magic...)
	w.offset, w.metadata = w.offset+int64(len(data)), 0
	if _, err := w.out.Write(data); err != nil {
		return err
	}
	return w.out.Flush()
}

// Abandon stops writing and gives back what is buffered.
func (w *Writer) Abandon() {
	_ = w.draining.Wait() // The caller has an error already, or has seen this one.
	for _, chunk := range slices.Concat(w.rowGroups...) {
		chunk.spool.Release()
	}
	for i := range w.columns {
		if column := &w.columns[i]; column.chunk != nil {
			column.chunk.spool.Release()
			column.chunk = nil
		}
	}
}

func (w *Writer) encodeFooter(out *thrift.Writer) {
	out.I32(1, 1)
	w.schema.encode(out, 2)
	var rows int64
	for _, chunks := range w.rowGroups {
		rows += chunks[0].rows
	}
	out.I64(3, rows)
	out.List(4, thrift.Struct, len(w.rowGroups))
	for _, chunks := range w.rowGroups {
		out.Struct(thrift.Element, func() { encodeRowGroup(out, chunks) })
	}
	if pairs := w.options.KeyValues; len(pairs) > 0 {
		out.List(5, thrift.Struct, len(pairs))
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			out.Struct(thrift.Element, func() {
				out.Bytes(1, []byte(key))
				out.Bytes(2, []byte(pairs[key]))
			})
		}
	}
	out.Bytes(6, []byte(createdBy))
	out.List(7, thrift.Struct, len(w.schema.Columns))
	for range w.schema.Columns {
		const typeDefinedOrder = 1
		out.Struct(thrift.Element, func() { out.Struct(typeDefinedOrder, nil) })
	}
}

func encodeRowGroup(out *thrift.Writer, chunks []*chunkWriter) {
	var size, uncompressedSize int64
	out.List(1, thrift.Struct, len(chunks))
	for _, chunk := range chunks {
		out.Struct(thrift.Element, func() { chunk.encode(out) })
		size, uncompressedSize = size+chunk.size, uncompressedSize+chunk.uncompressedSize
	}
	out.I64(2, uncompressedSize)
	out.I64(3, chunks[0].rows)
	out.I64(5, chunks[0].offset)
	out.I64(6, size)
}

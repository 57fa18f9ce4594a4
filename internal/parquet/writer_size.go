package parquet

// SizeAtLeast returns about the size that the file has without the pages and dictionaries that are still to be
// compressed. It costs no compression.
func (w *Writer) SizeAtLeast() int64 {
	size := w.offset + w.metadata
	for i := range w.columns {
		size += w.columns[i].settledSize()
	}
	return size
}

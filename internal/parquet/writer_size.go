package parquet

// SizeAtLeast estimates the file's size without the pages and dictionaries that are not compressed yet. It is cheap.
func (w *Writer) SizeAtLeast() int64 {
	size := w.offset + w.metadata
	for i := range w.columns {
		size += w.columns[i].settledSize()
	}
	return size
}

package parquet

// meterPages counts what the reader holds with the page that one of its claims is about to allocate for.
func (r *chunkReader) meterPages(growing *claim) error {
	var bytes int64
	for _, c := range r.claims() {
		bytes += c.most
	}
	what := "its large pages, with values as long as they can hold,"
	if growing.excess > 0 {
		what = extremelyCompressed
	}
	return r.file.Meter.addReader(r.column, bytes, growing.likelyRow, what)
}

// likelyRow guesses high at the longest row of a page, from its header alone.
func (h *pageHeader) likelyRow(column *Column) int64 {
	const mostTimesTheMean = 1024
	size := int64(h.uncompressedSize)
	switch {
	case column.MaxRep > 0:
		// The margin is for the decoded page, which is not counted yet.
		const margin = 8
		return size + int64(h.entries)*(entryBytes(column)+margin)
	case column.Type == ByteArray:
		return min(size, mostTimesTheMean*size/int64(max(h.entries, 1)))
	}
	return 0
}

// entryBytes is what a row of a repeated column takes for each entry, apart from the text of byte arrays.
func entryBytes(column *Column) int64 {
	const levels, place = 2, 4
	return int64(levels + place + max(column.Width(), lengthPrefix))
}

// meterRows counts the longest row of a page.
func (r *chunkReader) meterRows(page *Page) error {
	switch {
	case r.file.Meter == nil:
		return nil
	case r.column.MaxRep > 0:
		return r.file.Meter.addRow(r.column, r.longestList(page))
	}
	return r.file.Meter.addRow(r.column, page.Values.longestUnusual())
}

// longestUnusual returns the size of the longest byte array if that is over usualRowBytes, and otherwise no more.
func (v *Values) longestUnusual() int64 {
	const stride = 32
	longest := 0
	for from := 0; from < len(v.Offsets)-1; from += stride {
		offsets := v.Offsets[from:min(from+stride+1, len(v.Offsets))]
		if offsets[len(offsets)-1]-offsets[0] > usualRowBytes {
			longest = max(longest, (&Values{Offsets: offsets}).longest())
		}
	}
	return int64(longest)
}

// longestList returns what the longest row of a repeated column takes with its values looked up. In a page of
// ordinary size, the mean stands for it.
func (r *chunkReader) longestList(page *Page) (longest int64) {
	perEntry, text := entryBytes(r.column), int64(len(page.Values.plain()))
	if page.Dictionary != nil {
		text = int64(len(page.Indices)) * int64(r.longestEntry)
	}
	if r.column.Type != ByteArray {
		text = 0
	}
	if size := text + int64(page.Entries)*perEntry; size <= takenBytes {
		return size / int64(page.Rows)
	}
	for from := (position{}); from.row < page.Rows; {
		to := page.advance(from, 1, r.column.MaxDef)
		size := int64(to.entry-from.entry) * perEntry
		if text > 0 {
			size += new(page.slice(from, to)).ExpandedBytes()
		}
		longest, from = max(longest, size), to
	}
	return longest
}

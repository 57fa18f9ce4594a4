package parquet

import "github.com/laketune/laketune/internal/parquet/snappy"

// Trimmer removes a few rows from a large page by editing its compressed form, so that a writer can still copy it.
type Trimmer struct {
	selection selection
	edits     []snappy.Edit
	splicer   snappy.Splicer
	encoder   pageEncoder
	stored    storedPage
}

// Keep returns the rows of page whose keep flag is 1. page must be a whole page of a byte array column that is not
// repeated. The result is valid for as long as page is, and until the next call.
func (t *Trimmer) Keep(column *Column, page *Page, keep []uint8) *Page {
	const fewRows = 16
	rows := countLevel(keep, 1)
	from := page.stored
	if rows == page.Rows {
		return page
	}
	t.selection.column = column
	t.selection.filter(page, keep, rows)
	kept := &t.selection.page
	if !snappy.EditsQuickly || from == nil || from.codec != Snappy || len(page.Def) > 0 ||
		len(kept.Values.plain()) < copyBytes || page.Rows-rows > page.Rows/fewRows {
		return kept
	}
	offsets := page.Values.Offsets
	t.edits = append(t.edits[:0], snappy.Edit{To: from.valuesAt})
	for row, wanted := range keep {
		if wanted == 0 {
			t.edits = append(t.edits, snappy.Edit{From: from.valuesAt + int(offsets[row]), To: from.valuesAt + int(offsets[row+1])})
		}
	}
	t.edits = append(t.edits, snappy.Edit{From: from.valuesAt + int(offsets[page.Rows]), To: len(from.uncompressed)})
	t.splicer.AddEdited(from.body, from.uncompressed, t.edits)
	levels, values := t.encoder.encode(column, kept)
	t.encoder.compressed = t.splicer.Encode(t.encoder.compressed, levels, nil)
	// Copies from a removed row become literals, so each trim makes the stream less compact. Once it is too large, the
	// page is left to be recompressed.
	if len(t.encoder.compressed) <= len(values)/3 {
		t.stored = storedPage{decoded: kept, column: column, codec: Snappy, body: t.encoder.compressed, uncompressedSize: len(levels) + len(values)}
		kept.stored = &t.stored
	}
	return kept
}

package parquet

import "github.com/laketune/laketune/internal/parquet/snappy"

// Trimmer takes a few rows out of a large page, so that a writer can still copy it compressed.
type Trimmer struct {
	selection selection
	edits     []snappy.Edit
	splicer   snappy.Splicer
	encoder   pageEncoder
	stored    storedPage
}

// Keep gives those rows of a whole page of byte arrays, not repeated, for which keep has a 1. The result lasts as long
// as the page, and until the next call.
func (t *Trimmer) Keep(column *Column, page *Page, keep []uint8) *Page {
	const fewRows = 16
	rows, from := countLevel(keep, 1), page.stored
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
	// Text that was copied from a dropped row is now spelled out. Once many trims have added up, it is compressed anew.
	if len(t.encoder.compressed) <= len(values)/3 {
		t.stored = storedPage{decoded: kept, column: column, codec: Snappy, body: t.encoder.compressed, uncompressedSize: len(levels) + len(values)}
		kept.stored = &t.stored
	}
	return kept
}

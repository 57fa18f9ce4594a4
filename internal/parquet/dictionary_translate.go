package parquet

import (
	"math"

	"github.com/laketune/laketune/internal/parquet/vector"
)

const untranslated = math.MaxUint32

// translator turns the indices of an input's dictionary into those of a dictionaryBuilder.
type translator struct {
	serial uint64 // of the input's dictionary
	// table has the new index of each entry that rows have used so far, which includes all of the leading ones.
	table   []uint32
	leading int
	used    []bool
	novel   novelEntries
}

// translate looks up all of a page's new entries together, since in a tiny file most values are new.
func (t *translator) translate(indices []uint32, page *Page, to *dictionaryBuilder) {
	if from := page.Dictionary; t.serial != from.Serial {
		t.serial, t.table, t.leading = from.Serial, resize(t.table, from.Len()), 0
		fill(t.table, untranslated)
	}
	complete := t.leading == len(t.table) || t.extendLeading(page, to)
	if vector.Lookup(indices, t.table, page.Indices); !complete && vector.Max(indices) == untranslated {
		t.addScattered(page, to)
		vector.Lookup(indices, t.table, page.Indices)
	}
}

// extendLeading reports whether the page's new entries are just the next ones. They mostly are, since writers number
// entries as they meet them.
func (t *translator) extendLeading(page *Page, to *dictionaryBuilder) bool {
	end := int(vector.Max(page.Indices)) + 1
	if len(page.Indices) == 0 || end <= t.leading {
		return true
	}
	if end-t.leading > len(page.Indices) {
		return false
	}
	if t.used = resize(t.used, len(t.table)); !markUsed(t.used[:end], t.leading, page.Indices) {
		return false
	}
	next := page.Dictionary.slice(t.leading, end)
	to.indexAll(t.table[t.leading:end], &next)
	t.leading = end
	return true
}

func (t *translator) addScattered(page *Page, to *dictionaryBuilder) {
	novel := &t.novel
	novel.find(page.Indices, t.table)
	novel.values.Reset(to.Width)
	novel.values.appendIndexed(&page.Dictionary.Values, novel.places)
	to.indexAll(novel.indices, &novel.values)
	novel.record(t.table)
	for t.leading < len(t.table) && t.table[t.leading] != untranslated {
		t.leading++
	}
}

// novelEntries are those of a table that some rows are first to use: their places in it, values and new indices.
type novelEntries struct {
	places, indices []uint32
	values          Values
}

// find leaves the values and indices for the caller to fill in.
func (n *novelEntries) find(used, table []uint32) {
	n.places = resize(n.places, len(used))
	n.places = n.places[:findNovel(n.places, used, table)]
	n.indices = resize(n.indices, len(n.places))
}

func (n *novelEntries) record(table []uint32) {
	for i, place := range n.places {
		table[place] = n.indices[i]
	}
}

// findNovel lists each index that has no translation yet, once, and leaves a placeholder for it, without a branch.
func findNovel(novel, indices, table []uint32) (count int) {
	for _, index := range indices {
		known := table[index]
		isNovel := uint32((uint64(known) + 1) >> 32)
		novel[count], table[index] = index, known-isNovel
		count += int(isNovel)
	}
	return count
}

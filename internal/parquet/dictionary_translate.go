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
	// The entries that a page is first to use: their places in the input's dictionary, values and new indices.
	novel, novelIndices []uint32
	novelValues         Values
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
	t.novel = resize(t.novel, len(page.Indices))
	t.novel = t.novel[:findNovel(t.novel, page.Indices, t.table)]
	t.novelValues.Reset(to.Width)
	t.novelValues.appendIndexed(&page.Dictionary.Values, t.novel)
	t.novelIndices = resize(t.novelIndices, len(t.novel))
	to.indexAll(t.novelIndices, &t.novelValues)
	for i, entry := range t.novel {
		t.table[entry] = t.novelIndices[i]
	}
	for t.leading < len(t.table) && t.table[t.leading] != untranslated {
		t.leading++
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

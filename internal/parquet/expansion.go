package parquet

import (
	"sync/atomic"

	"github.com/laketune/laketune/internal/memory"
)

// A few bytes of a page can stand for gigabytes. So what a page takes beyond an ordinary multiple of its stored size is
// claimed before it is allocated, and the claims on one file may add up to half of the memory budget.
const (
	ordinaryBytes = 256 << 10
	ordinaryRatio = 32
	// repeatedValueBytes is what those who read a page keep for each value of a list: its hash and its places.
	repeatedValueBytes = 24
)

// claim is the memory of one page after another. Their buffers are reused, so it is held until it is released.
type claim struct {
	total *atomic.Int64 // of the file; nil for pages that we encoded ourselves
	// excess is what the current page takes beyond the ordinary, and held the most that this has been.
	excess, held int64

	// reader is set if the page counts against a Meter. Size is all that the current page takes, and most the largest
	// that this has been.
	reader     *chunkReader
	size, most int64
	likelyRow  int64
}

const extremelyCompressed = "its pages are damaged or extremely compressed, and"

func (c *claim) startPage(storedBytes int) {
	c.excess = -ordinaryBytes - ordinaryRatio*int64(storedBytes)
	c.size = int64(storedBytes)
}

func (c *claim) add(bytes int) error {
	c.excess += int64(bytes)
	c.size += int64(bytes)
	if c.size > c.most {
		c.most = c.size
		if c.reader != nil {
			if err := c.reader.meterPages(c); err != nil {
				return err
			}
		}
	}
	if c.excess <= c.held || c.total == nil {
		return nil
	}
	total := c.total.Add(c.excess - c.held)
	if c.held = c.excess; !memory.Fits(total, memory.Half) {
		return memory.Refuse(extremelyCompressed, total, memory.Half)
	}
	return nil
}

func (c *claim) release() {
	if c.held > 0 {
		c.total.Add(-c.held)
	}
	*c = claim{}
}

// addRow claims a row, or rows that cannot be parted, of so many bytes.
func (c *claim) addRow(bytes int64) error {
	if bytes > maxPageBytes {
		return errLongRow
	}
	return c.add(int(bytes))
}

var errLongRow = corrupt("a row passes the limit of %d bytes or %d values", maxPageBytes, maxPageEntries)

// checkSpelling says whether a page's indices may be written as values. That takes little memory, but could take hours.
// It follows bytesPerRow, which measures the dictionary.
func (w *ColumnWriter) checkSpelling(page *Page) error {
	if page.Dictionary == nil || len(page.Indices)*w.longestEntry <= maxPageBytes {
		return nil
	}
	if size := page.ExpandedBytes(); size > maxPageBytes && !memory.Fits(size, memory.Whole) {
		return memory.Refuse("without its dictionary, one page of column "+w.column.String(), size, memory.Whole)
	}
	return nil
}

// ExpandedBytes is the size of the page's values once they are looked up in its dictionary.
func (p *Page) ExpandedBytes() int64 {
	if p.Dictionary == nil {
		return int64(len(p.Values.plain()))
	}
	return p.Dictionary.bytesOf(p.Indices)
}

func (v *Values) bytesOf(indices []uint32) (size int64) {
	if v.Width != 0 {
		return int64(v.Width) * int64(len(indices))
	}
	for _, index := range indices {
		size += int64(v.Offsets[index+1] - v.Offsets[index])
	}
	return size
}

// longest is the size of the largest value, with its length prefix.
func (v *Values) longest() int {
	size := v.Width
	for i := 1; i < len(v.Offsets); i++ {
		size = max(size, int(v.Offsets[i]-v.Offsets[i-1]))
	}
	return size
}

// longestRow is the most that one row of a repeated column takes once its values are looked up.
func (p *Page) longestRow(maxDef uint8) (most int64) {
	first, next := 0, 0
	for entry, rep := range p.Rep {
		if rep == 0 {
			most, first = max(most, p.Dictionary.bytesOf(p.Indices[first:next])), next
		}
		if len(p.Def) == 0 || p.Def[entry] == maxDef {
			next++
		}
	}
	return max(most, p.Dictionary.bytesOf(p.Indices[first:]))
}

package parquet

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// Picker copies a page's rows in any order.
type Picker struct {
	column *Column
	page   *Page
	// The first entry and first value of each row, followed by the totals. A slice is empty if it would equal the row
	// numbers.
	entryStarts, valueStarts []uint32
}

// Picked holds the result of Pick and its buffers, so that a Picker can be used concurrently.
type Picked struct {
	Page
	values, starts []uint32
}

// Index prepares the picker for a page, which must not change afterwards.
func (p *Picker) Index(column *Column, page *Page) {
	p.column = column
	p.page = page
	p.entryStarts = p.entryStarts[:0]
	p.valueStarts = p.valueStarts[:0]
	if len(page.Rep) == 0 && len(page.Def) == 0 {
		return
	}
	if len(page.Rep) == 0 {
		p.valueStarts = resize(p.valueStarts, page.Entries+1)
		countValues(p.valueStarts, page.Def, column.MaxDef)
		return
	}
	var values uint32
	for entry, rep := range page.Rep {
		if rep == 0 {
			p.valueStarts = append(p.valueStarts, values)
			p.entryStarts = append(p.entryStarts, uint32(entry))
		}
		if page.Level(entry, column) == column.MaxDef {
			values++
		}
	}
	p.valueStarts = append(p.valueStarts, values)
	p.entryStarts = append(p.entryStarts, uint32(page.Entries))
}

// countValues stores the number of non-null values before each entry, followed by the total.
func countValues(before []uint32, levels []uint8, maxDef uint8) {
	var values uint32
	for i, level := range levels {
		before[i] = values
		if level == maxDef {
			values++
		}
	}
	before[len(levels)] = values
}

// Value returns a row's value, and false if it is null. The column must not be repeated.
func (p *Picker) Value(row uint32) (value []byte, present bool) {
	if len(p.valueStarts) == 0 {
		return p.page.Value(int(row)), true
	}
	if p.valueStarts[row] == p.valueStarts[row+1] {
		return nil, false
	}
	return p.page.Value(int(p.valueStarts[row])), true
}

// Pick overwrites to with the given rows.
func (p *Picker) Pick(to *Picked, rows []uint32) {
	to.Reset(p.column)
	to.Rows = len(rows)
	to.Entries = len(rows)
	to.Dictionary = p.page.Dictionary
	values := rows
	if len(p.entryStarts) > 0 {
		values = p.pickRepeated(to, rows)
	} else if len(p.valueStarts) > 0 {
		values = p.pickNullable(to, rows)
	}
	if to.Dictionary == nil {
		for part := range slices.Chunk(values, prefetchBatch) {
			to.prefetch(&p.page.Values, part)
			to.Values.appendIndexed(&p.page.Values, part)
		}
		return
	}
	to.Indices = resize(to.Indices, len(values))
	vector.Prefetch(p.page.Indices, values)
	vector.Lookup(to.Indices, p.page.Indices, values)
}

// prefetchBatch is the size of a prefetch batch, small enough to stay in the CPU cache until it is used.
const prefetchBatch = 1024

func (p *Picked) prefetch(from *Values, indices []uint32) {
	const cacheLine = 64
	switch from.Width {
	case 4:
		vector.Prefetch(View[uint32](from.Data), indices)
	case 8:
		vector.Prefetch(View[uint64](from.Data), indices)
	case 0:
		p.starts = resize(p.starts, len(indices))
		vector.Prefetch(from.Offsets, indices)
		vector.Lookup(p.starts, from.Offsets, indices)
		vector.Prefetch(from.Data, p.starts)
		vector.Prefetch(from.Data[min(cacheLine-1, len(from.Data)):], p.starts)
	}
}

func (p *Picker) pickNullable(to *Picked, rows []uint32) []uint32 {
	to.Def = resize(to.Def, len(rows))
	to.values = resize(to.values, len(rows))
	vector.Prefetch(p.valueStarts, rows)
	vector.Lookup(to.Def, p.page.Def, rows)
	values := to.values
	starts := p.valueStarts
	count := uint32(0)
	for _, row := range rows {
		values[count] = starts[row]
		count += starts[row+1] - starts[row]
	}
	return values[:count]
}

func (p *Picker) pickRepeated(to *Picked, rows []uint32) []uint32 {
	to.values = to.values[:0]
	for _, row := range rows {
		first, end := p.entryStarts[row], p.entryStarts[row+1]
		to.Rep = append(to.Rep, p.page.Rep[first:end]...)
		if len(p.page.Def) > 0 {
			to.Def = append(to.Def, p.page.Def[first:end]...)
		}
		for value := p.valueStarts[row]; value < p.valueStarts[row+1]; value++ {
			to.values = append(to.values, value)
		}
	}
	to.Entries = len(to.Rep)
	return to.values
}

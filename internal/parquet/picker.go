package parquet

import (
	"slices"

	"github.com/laketune/laketune/internal/parquet/vector"
)

// Picker takes a page's rows in any order.
type Picker struct {
	column *Column
	page   *Page
	// Where each row starts, and the last one ends. Each is empty where it would be the row's own number.
	entryStarts, valueStarts []uint32
}

// Picked owns the memory of some picked rows, so that a Picker can be used concurrently.
type Picked struct {
	Page
	values, starts []uint32
}

// Index prepares for a page, which must not change afterwards.
func (p *Picker) Index(column *Column, page *Page) {
	p.column, p.page, p.entryStarts, p.valueStarts = column, page, p.entryStarts[:0], p.valueStarts[:0]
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
			p.valueStarts, p.entryStarts = append(p.valueStarts, values), append(p.entryStarts, uint32(entry))
		}
		if page.Level(entry, column) == column.MaxDef {
			values++
		}
	}
	p.valueStarts, p.entryStarts = append(p.valueStarts, values), append(p.entryStarts, uint32(page.Entries))
}

// countValues gives the values before each level, and then all of them.
func countValues(before []uint32, levels []uint8, maxDef uint8) {
	var values uint32
	for i, level := range levels {
		if before[i] = values; level == maxDef {
			values++
		}
	}
	before[len(levels)] = values
}

// Value gives a row of a column that is not repeated.
func (p *Picker) Value(row uint32) (value []byte, present bool) {
	if len(p.valueStarts) == 0 {
		return p.page.Value(int(row)), true
	}
	if p.valueStarts[row] == p.valueStarts[row+1] {
		return nil, false
	}
	return p.page.Value(int(p.valueStarts[row])), true
}

// Pick makes to a page of the given rows.
func (p *Picker) Pick(to *Picked, rows []uint32) {
	to.Reset(p.column)
	to.Rows, to.Entries, to.Dictionary = len(rows), len(rows), p.page.Dictionary
	values := rows
	if len(p.entryStarts) > 0 {
		values = p.pickRepeated(to, rows)
	} else if len(p.valueStarts) > 0 {
		values = p.pickNullable(to, rows)
	}
	if to.Dictionary == nil {
		for part := range slices.Chunk(values, prefetchedAtOnce) {
			to.prefetch(&p.page.Values, part)
			to.Values.appendIndexed(&p.page.Values, part)
		}
		return
	}
	to.Indices = resize(to.Indices, len(values))
	vector.Prefetch(p.page.Indices, values)
	vector.Lookup(to.Indices, p.page.Indices, values)
}

// prefetchedAtOnce values are still in the processor's cache when their turn comes.
const prefetchedAtOnce = 1024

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
	to.Def, to.values = resize(to.Def, len(rows)), resize(to.values, len(rows))
	vector.Prefetch(p.valueStarts, rows)
	vector.Lookup(to.Def, p.page.Def, rows)
	values, starts, count := to.values, p.valueStarts, uint32(0)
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
		if to.Rep = append(to.Rep, p.page.Rep[first:end]...); len(p.page.Def) > 0 {
			to.Def = append(to.Def, p.page.Def[first:end]...)
		}
		for value := p.valueStarts[row]; value < p.valueStarts[row+1]; value++ {
			to.values = append(to.values, value)
		}
	}
	to.Entries = len(to.Rep)
	return to.values
}

package parquet

import "github.com/laketune/laketune/internal/parquet/vector"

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
	values []uint32
}

// Index prepares for a page, which must not change afterwards.
func (p *Picker) Index(column *Column, page *Page) {
	p.column, p.page, p.entryStarts, p.valueStarts = column, page, p.entryStarts[:0], p.valueStarts[:0]
	if len(page.Rep) == 0 && len(page.Def) == 0 {
		return
	}
	var values uint32
	for entry := range page.Entries {
		if page.RepLevel(entry) == 0 {
			if p.valueStarts = append(p.valueStarts, values); len(page.Rep) > 0 {
				p.entryStarts = append(p.entryStarts, uint32(entry))
			}
		}
		if page.Level(entry, column) == column.MaxDef {
			values++
		}
	}
	if p.valueStarts = append(p.valueStarts, values); len(page.Rep) > 0 {
		p.entryStarts = append(p.entryStarts, uint32(page.Entries))
	}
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
		to.Values.appendIndexed(&p.page.Values, values)
		return
	}
	to.Indices = resize(to.Indices, len(values))
	vector.Lookup(to.Indices, p.page.Indices, values)
}

func (p *Picker) pickNullable(to *Picked, rows []uint32) []uint32 {
	to.Def, to.values = resize(to.Def, len(rows)), resize(to.values, len(rows))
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

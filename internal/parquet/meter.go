package parquet

import (
	"sync"

	"github.com/laketune/laketune/internal/memory"
)

// A job sizes its buffers for pages and rows of up to these sizes, so a Meter counts only what is beyond them.
const (
	usualReaderBytes = 8 << 20
	usualRowBytes    = 128 << 10
)

const (
	// readerCopies covers a page that is copied unchanged and is read back while the next one is being read.
	readerCopies = 2
	// blockCopies counts a sort's two blocks, what is picked from them, and a run as pages and as frames.
	blockCopies = 6
)

// Meter accounts for the unusually large pages and rows of one job, before they are copied. Each column counts with
// its largest so far, because buffers keep their size. A Meter is safe for concurrent use, and a nil one counts nothing.
type Meter struct {
	rowCopies int64
	reserve   func(total int64) error

	mutex   sync.Mutex
	columns map[string]columnPeak
	total   int64
}

// columnPeak is the most by which a column's reader, one of its rows and a sort's block have exceeded their usual
// sizes.
type columnPeak struct{ reader, row, block int64 }

func (m *Meter) bytesOf(peak columnPeak) int64 {
	return readerCopies*peak.reader + m.rowCopies*peak.row + blockCopies*max(peak.block-peak.row, 0)
}

// NewMeter returns a meter for a job that holds up to rowCopies copies of a row. It calls reserve, which may wait,
// whenever the total grows. It refuses a total of more than half of the process's budget.
func NewMeter(rowCopies int64, reserve func(total int64) error) *Meter {
	return &Meter{rowCopies: rowCopies, reserve: reserve, columns: map[string]columnPeak{}}
}

// AddBlock accounts for the bytes by which one column of a sort's block exceeds the planned size.
func (m *Meter) AddBlock(column *Column, bytes int64) error {
	if m == nil || bytes <= 0 {
		return nil
	}
	return m.add(column, columnPeak{block: bytes}, 0, "its large values")
}

func (m *Meter) addRow(column *Column, bytes int64) error {
	if m == nil || bytes <= usualRowBytes {
		return nil
	}
	return m.add(column, columnPeak{row: bytes - usualRowBytes}, 0, "its large values")
}

// addReader counts the memory of a column's reader. Its pages are not decoded yet, so a refusal names a budget that
// also has room for a row of likelyRow bytes.
func (m *Meter) addReader(column *Column, bytes, likelyRow int64, what string) error {
	if m == nil || bytes <= usualReaderBytes {
		return nil
	}
	return m.add(column, columnPeak{reader: bytes - usualReaderBytes}, likelyRow, what)
}

func (m *Meter) add(column *Column, seen columnPeak, likelyRow int64, what string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	name := column.String()
	before := m.columns[name]
	peak := columnPeak{max(before.reader, seen.reader), max(before.row, seen.row), max(before.block, seen.block)}
	total := m.total + m.bytesOf(peak) - m.bytesOf(before)
	if !memory.Fits(total, memory.Half) {
		return memory.Refuse(what, total+m.rowCopies*max(likelyRow-peak.row, 0), memory.Half)
	}
	if total == m.total {
		return nil
	}
	if err := m.reserve(total); err != nil {
		return err
	}
	m.columns[name] = peak
	m.total = total
	return nil
}

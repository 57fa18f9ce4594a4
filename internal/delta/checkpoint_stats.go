package delta

import (
	"unsafe"

	"github.com/laketune/laketune/internal/parquet"
)

// Statistics are most of a checkpoint, and most of them go unchanged into the next. So a scan that writes or checks
// one takes them a page at a time: it need not copy their text, and can pass the page on still compressed.

// mostLentRows bounds a batch, whatever the size of a page.
const mostLentRows = 20_000

// storedBatch is live files of a checkpoint whose statistics are all the values of one page.
type storedBatch struct {
	files     []fileAction
	positions []int64 // of each file in its row group
	stats     *parquet.Page
	copier    *structCopier // nil if the row group's stats_parsed cannot be copied
}

// batchTaker takes the files of a checkpoint a batch at a time.
type batchTaker struct {
	// parsedStats is the struct that the taker would like to copy, or nil.
	parsedStats *parquet.Node
	// prepare is called by several workers at once. What it returns takes the place of the files' visits.
	prepare func(storedBatch) (visitAll func() error)
}

// statsLender hands out the text of statistics where it lies in a page.
type statsLender struct {
	cursor  *leafCursor
	lent    []uint8 // for each row of the page, 1 if it is in this batch; empty for a page of too many rows
	count   int
	copies  []byte
	trimmer parquet.Trimmer
}

// start gives the row before which a batch must end for its page to last.
func (l *statsLender) start(row int64) (end int64) {
	l.lent, l.count, l.copies = l.lent[:0], 0, l.copies[:0]
	if !l.cursor.turnTo(row) {
		return row + 1
	}
	if rows := l.cursor.page.Rows; rows <= mostLentRows {
		l.lent = append(l.lent, make([]uint8, rows)...)
	}
	return min(l.cursor.pageEnd, row+mostLentRows)
}

func (l *statsLender) lend(row int64, text []byte) string {
	if len(l.lent) > 0 {
		l.lent[row-l.cursor.pageStart], l.count = 1, l.count+1
	}
	return unsafe.String(&text[0], len(text))
}

// lendCopy is for text from a column whose pages turn at other rows.
func (l *statsLender) lendCopy(text []byte) string {
	l.copies = append(l.copies, text...)
	return unsafe.String(unsafe.SliceData(l.copies[len(l.copies)-len(text):]), len(text))
}

// pageOf gives a page of just the batch's statistics, or nil if they did not all come from one.
func (l *statsLender) pageOf(batch []fileAction) *parquet.Page {
	const addAndStats = 2
	if l == nil || l.count == 0 || l.count != len(batch) {
		return nil
	}
	if column := l.cursor.column; column.Type != parquet.ByteArray || column.MaxDef != addAndStats {
		return nil
	}
	return l.trimmer.Keep(l.cursor.column, &l.cursor.page, l.lent)
}

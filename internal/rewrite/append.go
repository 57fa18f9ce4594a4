package rewrite

import (
	"context"
	"fmt"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/merge"
	"github.com/laketune/laketune/internal/scan"
)

// NewFile holds the rows of one new file. A row has a value for each column that is not a partition column:
// nil, a time.Time, or anything that prints as a value of the column's type.
type NewFile struct {
	PartitionValues map[string]*string
	Rows            [][]any
}

// Append commits new rows to a table of flat columns. It checks no constraints, so it is only for tables of our own
// making, such as the demo's.
func Append(ctx context.Context, snapshot *delta.Snapshot, files []NewFile) (int64, error) {
	transaction, err := Stage(ctx, snapshot, files)
	if err != nil {
		return 0, err
	}
	return snapshot.Commit(ctx, transaction)
}

// Stage writes the files that Append would, and returns the transaction without committing it.
func Stage(ctx context.Context, snapshot *delta.Snapshot, files []NewFile) (delta.Transaction, error) {
	options := Options{}.withDefaults()
	executor, err := NewExecutor(snapshot, options)
	if err != nil {
		return delta.Transaction{}, err
	}
	j := executor.newJob(Task{TargetSize: options.TargetSize, RowGroupRows: options.RowGroupRows}, memory.Minimum)
	shape, err := j.mapper.TableShape()
	if err != nil {
		return delta.Transaction{}, err
	}
	transaction := delta.Transaction{Operation: "WRITE", Parameters: map[string]string{"mode": "Append"}, DataChange: true}
	for _, file := range files {
		pages, err := pagesOf(shape, file.Rows)
		if err != nil {
			return delta.Transaction{}, err
		}
		segment := &merge.Segment{
			Amount: merge.Amount{Rows: int64(len(file.Rows))},
			Pages:  func(column int) parquet.PageSource { return &parquet.Pages{&pages[column]} },
		}
		out, err := j.write(ctx, &merge.Segments{segment}, shape, j.newEncoding(nil), file.PartitionValues, j.task.TargetSize, j.workspace)
		if err != nil {
			return delta.Transaction{}, err
		}
		transaction.Adds = append(transaction.Adds, out.added...)
	}
	transaction.Metrics = map[string]int64{
		"numFiles": int64(len(transaction.Adds)), "numOutputRows": rowsOf(transaction.Adds), "numOutputBytes": sizeOf(transaction.Adds),
	}
	return transaction, nil
}

// pagesOf returns one page for each column. The row tracking columns are null.
func pagesOf(shape *scan.Shape, rows [][]any) ([]parquet.Page, error) {
	pages := make([]parquet.Page, len(shape.Schema.Columns))
	for i, column := range shape.Schema.Columns {
		pages[i].Reset(column)
		for _, row := range rows {
			if len(row) != len(shape.Fields) || len(column.Path) > 1 {
				return nil, fmt.Errorf("a row has %d values, but needs one for each of %d flat columns", len(row), len(shape.Fields))
			}
			if i >= len(row) || row[i] == nil {
				pages[i].Add(column, 0, 0, nil)
				continue
			}
			text := fmt.Sprint(row[i])
			if at, ok := row[i].(time.Time); ok {
				text = at.Format(time.RFC3339Nano)
			}
			value, err := delta.ParsePlain(column.Node, text)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", shape.Fields[i].Name, err)
			}
			pages[i].Add(column, 0, column.MaxDef, value)
		}
	}
	return pages, nil
}

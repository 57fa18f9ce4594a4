package facts

import (
	"context"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
)

// Totals is the size of a table at one version.
type Totals struct {
	Version int64 `json:"version"`
	layout.Tally
	// Rows excludes deleted rows. It is nil if the log has no row count for some file.
	Rows        *int64 `json:"rows"`
	DeletedRows int64  `json:"deleted_rows"`
}

// Sum returns the totals of a snapshot. In the same pass it calls observe, unless nil, for each file with the given
// fields.
func Sum(ctx context.Context, snapshot *delta.Snapshot, fields delta.Fields, observe func(*delta.Add)) (Totals, error) {
	return sum(ctx, snapshot, fields, observe, nil)
}

func sum(
	ctx context.Context, snapshot *delta.Snapshot, fields delta.Fields,
	observe func(*delta.Add), tombstone func(*delta.Remove) error,
) (Totals, error) {
	totals := Totals{Version: snapshot.Version}
	rows, counted := int64(0), true
	err := snapshot.Scan(ctx, fields|delta.WithNumRecords, func(file *delta.Add) error {
		totals.Count(file.Size)
		totals.DeletedRows += file.DeletedCount()
		rows += max(file.NumRecords, 0)
		counted = counted && file.NumRecords >= 0
		if observe != nil {
			observe(file)
		}
		return nil
	}, tombstone)
	if err == nil && !counted {
		var withheld int64
		withheld, counted, err = countWithheld(ctx, snapshot)
		rows += withheld
	}
	if counted {
		totals.Rows = new(rows - totals.DeletedRows)
	}
	return totals, err
}

// MeasureLatest returns the size of the table's latest version, given any earlier snapshot.
func MeasureLatest(ctx context.Context, earlier *delta.Snapshot) (*Totals, error) {
	snapshot, err := earlier.Update(ctx)
	if err != nil {
		return nil, err
	}
	totals, err := Sum(ctx, snapshot, 0, nil)
	if err != nil {
		return nil, err
	}
	return &totals, nil
}

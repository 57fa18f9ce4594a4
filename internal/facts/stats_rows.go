package facts

import (
	"context"
	"errors"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
)

var errUncounted = errors.New("a file has no row count")

// countWithheld returns the total rows of the files that have a row count in their tags but not in their statistics. It
// stops and reports false at the first file that has neither.
func countWithheld(ctx context.Context, snapshot *delta.Snapshot) (rows int64, counted bool, err error) {
	err = snapshot.Scan(ctx, delta.WithNumRecords|delta.WithTags, func(file *delta.Add) error {
		count := layout.RowCount(file)
		if count < 0 {
			return errUncounted
		}
		if file.NumRecords < 0 {
			rows += count
		}
		return nil
	}, nil)
	if errors.Is(err, errUncounted) {
		return 0, false, nil
	}
	return rows, err == nil, err
}

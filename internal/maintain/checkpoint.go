package maintain

import (
	"context"
	"time"

	"github.com/laketune/laketune/internal/delta"
)

// CheckpointOptions configure Checkpoint.
type CheckpointOptions struct {
	// Now determines which tombstones have expired. Zero means the current time.
	Now time.Time
}

// CheckpointResult describes the checkpoint of the latest version.
type CheckpointResult struct {
	Version int64 `json:"version"`
	// Written is false if the version had a checkpoint already.
	Written      bool   `json:"written"`
	Format       string `json:"format"` // classic or v2
	Files        int64  `json:"files"`  // live data files
	Tombstones   int64  `json:"tombstones"`
	BytesWritten int64  `json:"bytes_written"`
	// HintRepaired is true if _last_checkpoint was wrong, and was replaced.
	HintRepaired bool `json:"hint_repaired"`
}

// Checkpoint writes a checkpoint for the table's latest version, unless it has one.
func Checkpoint(ctx context.Context, table delta.Table, options CheckpointOptions) (CheckpointResult, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return CheckpointResult{}, err
	}
	checkpoint, err := snapshot.WriteCheckpoint(ctx, nowOr(options.Now))
	if err != nil {
		return CheckpointResult{}, err
	}
	result := CheckpointResult{
		Version: snapshot.Version, Written: !checkpoint.Existed, Format: "classic",
		Files: checkpoint.Adds, Tombstones: checkpoint.Tombstones, BytesWritten: checkpoint.Bytes,
		HintRepaired: checkpoint.HintRepaired,
	}
	if checkpoint.V2 {
		result.Format = "v2"
	}
	return result, nil
}

package delta

import (
	"context"
	"errors"
	"time"
)

type checkpointMetadataJSON struct{}
type sidecarJSON struct{}

// WrittenCheckpoint describes a new checkpoint.
type WrittenCheckpoint struct{}

// WriteCheckpoint writes a checkpoint.
func (s *Snapshot) WriteCheckpoint(ctx context.Context, now time.Time) (WrittenCheckpoint, error) {
	return WrittenCheckpoint{}, errors.ErrUnsupported
}

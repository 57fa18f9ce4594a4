package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
)

const hintName = "_last_checkpoint"

type hintJSON struct {
	Version       int64 `json:"version"`
	Size          int64 `json:"size"`
	Parts         int   `json:"parts,omitempty"`
	SizeInBytes   int64 `json:"sizeInBytes,omitempty"`
	NumOfAddFiles int64 `json:"numOfAddFiles"`
	V2Checkpoint  struct {
		Path string `json:"path"`
	} `json:"v2Checkpoint,omitzero"`
}

// readHint returns the content of _last_checkpoint, or nil if there is none. A damaged hint has the version -1.
func (t Table) readHint(ctx context.Context) (*hintJSON, error) {
	content, err := t.Store.Read(ctx, t.LogName(hintName), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	hint := &hintJSON{Version: -1}
	if json.Unmarshal(content, hint) != nil {
		hint = &hintJSON{Version: -1}
	}
	return hint, nil
}

// hintedVersion returns the version in _last_checkpoint, or -1 if it is absent or damaged.
func (t Table) hintedVersion(ctx context.Context) (int64, error) {
	hint, err := t.readHint(ctx)
	if hint == nil {
		return -1, err
	}
	return hint.Version, nil
}

// names reports whether the hint refers to the checkpoint, judging by its version, number of parts and any file name.
func (h *hintJSON) names(checkpoint *Checkpoint) bool {
	if name := h.V2Checkpoint.Path; name != "" && path.Base(name) != checkpoint.Files[0] {
		return false
	}
	return h.Version == checkpoint.Version && max(h.Parts, 1) == len(checkpoint.Files)
}

// checkpointsFrom returns the complete checkpoints at or after a version. Call it after reading the hint: a writer
// publishes its checkpoint before its hint, so the listing then includes whatever a valid hint names.
func (t Table) checkpointsFrom(ctx context.Context, version int64) ([]*Checkpoint, error) {
	files, err := t.listLogFrom(ctx, version)
	return completeCheckpoints(files, latestVersion(files)), err
}

// DanglingHint returns the version that _last_checkpoint names if the log has no checkpoint of that version or a later
// one, and otherwise nil. delta-rs cannot open such a table.
func (s *Snapshot) DanglingHint(ctx context.Context) (*int64, error) {
	hinted, err := s.Table.hintedVersion(ctx)
	if err != nil || hinted <= s.Version-s.Segment.Commits {
		return nil, err
	}
	found, err := s.Table.checkpointsFrom(ctx, hinted)
	if err != nil || len(found) > 0 {
		return nil, err
	}
	return &hinted, nil
}

// RaiseHint points _last_checkpoint at the checkpoint of the snapshot's own version if it names an earlier one.
func (s *Snapshot) RaiseHint(ctx context.Context) error {
	hinted, err := s.Table.hintedVersion(ctx)
	if err != nil || hinted < 0 || hinted >= s.Version {
		return err
	}
	checkpoint, err := s.existingCheckpoint(ctx)
	if err != nil || !checkpoint.Existed {
		return err
	}
	_, err = s.updateHint(ctx, checkpoint)
	return err
}

// updateHint points the hint at the snapshot's checkpoint, unless it already names an existing one of that version or
// later. It reports whether the replaced hint was wrong rather than merely old.
func (s *Snapshot) updateHint(ctx context.Context, checkpoint WrittenCheckpoint) (repaired bool, err error) {
	old, err := s.Table.readHint(ctx)
	if err != nil {
		return false, err
	}
	if old != nil && old.Version >= checkpoint.Version {
		found, err := s.Table.checkpointsFrom(ctx, old.Version)
		if err != nil || slices.ContainsFunc(found, old.names) {
			return false, err
		}
		// The old hint's count may be the only evidence that the checkpoint has lost files.
		if err := s.CheckWhole(ctx); err != nil {
			return false, err
		}
	}
	hint := hintJSON{
		Version: checkpoint.Version, Size: checkpoint.Size, SizeInBytes: checkpoint.Bytes, NumOfAddFiles: checkpoint.Adds,
	}
	if len(checkpoint.Files) > 1 {
		hint.Parts = len(checkpoint.Files)
	}
	content, err := json.Marshal(hint)
	if err != nil {
		return false, err
	}
	if err := s.Table.Store.Replace(ctx, s.Table.LogName(hintName), content); err != nil {
		return false, err
	}
	return old != nil && (old.Version < 0 || old.Version >= checkpoint.Version), nil
}

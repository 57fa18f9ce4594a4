package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
)

const hintName = "_last_checkpoint"

type hintJSON struct {
	Version       int64 `json:"version"`
	Size          int64 `json:"size"`
	Parts         int   `json:"parts,omitempty"`
	SizeInBytes   int64 `json:"sizeInBytes,omitempty"`
	NumOfAddFiles int64 `json:"numOfAddFiles"`
}

// hintedVersion gives -1 if the hint is absent or damaged.
func (t Table) hintedVersion(ctx context.Context) (int64, error) {
	content, err := t.Store.Read(ctx, t.LogName(hintName), nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return -1, err
	}
	hint := struct{ Version int64 }{-1}
	if json.Unmarshal(content, &hint) != nil {
		return -1, nil
	}
	return hint.Version, nil
}

// raiseHint points the hint at a checkpoint, unless it names that version or a later one.
func (t Table) raiseHint(ctx context.Context, checkpoint WrittenCheckpoint) error {
	if hinted, err := t.hintedVersion(ctx); err != nil || hinted >= checkpoint.Version {
		return err
	}
	hint := hintJSON{Version: checkpoint.Version, Size: checkpoint.Size, SizeInBytes: checkpoint.Bytes, NumOfAddFiles: checkpoint.Adds}
	if len(checkpoint.Files) > 1 {
		hint.Parts = len(checkpoint.Files)
	}
	content, err := json.Marshal(hint)
	if err != nil {
		return err
	}
	return t.Store.Replace(ctx, t.LogName(hintName), content)
}

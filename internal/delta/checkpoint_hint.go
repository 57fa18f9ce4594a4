package delta

import (
	"context"
	"encoding/json"
)

const hintName = "_last_checkpoint"

// hintedVersion gives -1 if the hint is absent or cannot be read.
func (t Table) hintedVersion(ctx context.Context) int64 {
	hint := struct{ Version int64 }{-1}
	content, err := t.Store.Read(ctx, t.LogName(hintName), nil)
	if err != nil || json.Unmarshal(content, &hint) != nil {
		return -1
	}
	return hint.Version
}

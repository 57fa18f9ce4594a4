package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/server/state"
	"github.com/laketune/laketune/internal/storage"
)

// logEnd identifies the end of a log, from one listing. It is zero if the log has no commit or cannot be listed.
type logEnd struct {
	state.Mark
	lastCommit time.Time
}

// readLogEnd lists a log from the given version and returns its end. The digest includes file sizes and times, because
// a table that was recreated can reach the same version.
func readLogEnd(ctx context.Context, table delta.Table, from int64, settings string) (end logEnd) {
	prefix := func(version int64) string { return fmt.Sprintf("%020d", version) }
	var last []storage.Entry
	for entry, err := range table.Store.List(ctx, table.LogName(), storage.ListOptions{After: prefix(from)}) {
		if err != nil {
			return logEnd{}
		}
		digits, isJSON := strings.CutSuffix(entry.Name, ".json")
		if version, err := strconv.ParseInt(digits, 10, 64); isJSON && err == nil && digits == prefix(version) && version >= end.Version {
			end.Version = version
			end.lastCommit = entry.Modified
			last = slices.DeleteFunc(last, func(earlier storage.Entry) bool { return earlier.Name < digits })
		}
		if entry.Kind != storage.KindFolder && entry.Name > prefix(end.Version) {
			last = append(last, entry)
		}
	}
	if end.lastCommit.IsZero() {
		return logEnd{}
	}
	slices.SortFunc(last, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	digest := sha256.New()
	fmt.Fprintln(digest, settings)
	for _, entry := range last {
		fmt.Fprintln(digest, entry.Name, entry.Size, entry.Modified.UnixNano())
	}
	end.Digest = hex.EncodeToString(digest.Sum(nil)[:16])
	return end
}

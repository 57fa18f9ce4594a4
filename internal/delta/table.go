// Package delta implements the Delta Lake protocol: log replay, the feature gate, commits and checkpoints.
package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"time"

	"github.com/google/uuid"

	"github.com/laketune/laketune/internal/storage"
)

// LogFolder is the folder that makes its parent a table.
const LogFolder = "_delta_log"

// remoteCalls is the number of concurrent calls to a remote store.
const remoteCalls = 128

// ErrNotATable marks a folder with no commit or checkpoint in a log folder.
var ErrNotATable = errors.New("not a Delta table")

// Table is a folder with a log in it.
type Table struct {
	Store storage.Store
	Root  string // the store's name for the folder
	// Cache, unless nil, saves reading commits again.
	Cache *CommitCache
}

// Location returns the table's folder as the user would type it.
func (t Table) Location() string { return t.Store.Location(t.Root) }

// LogName returns the store's name for something in the log folder.
func (t Table) LogName(elements ...string) string {
	return path.Join(t.Root, LogFolder, path.Join(elements...))
}

// Parallelism returns how many small calls should be made to the table's store at once.
func (t Table) Parallelism() int {
	if t.Store.Remote() {
		return remoteCalls
	}
	return runtime.GOMAXPROCS(0)
}

// Create commits version 0. A zero protocol means (1, 2); the metadata's id, format and creation time may be left out.
func (t Table) Create(ctx context.Context, protocol Protocol, metadata Metadata) (*Snapshot, error) {
	if protocol.MinReaderVersion == 0 {
		protocol = Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	}
	if metadata.ID == "" {
		metadata.ID = uuid.NewString()
	}
	if metadata.CreatedTime == nil {
		metadata.CreatedTime = new(time.Now().UnixMilli())
	}
	metadata.Format.Provider = "parquet"
	initial := &Snapshot{Table: t, Version: -1, Protocol: protocol, Metadata: metadata}
	if err := initial.interpret(); err != nil {
		return nil, err
	}
	_, err := initial.Commit(ctx, Transaction{
		Operation: "CREATE TABLE", Metadata: &metadata, Time: time.UnixMilli(*metadata.CreatedTime), protocol: &protocol,
	})
	if errors.Is(err, ErrConflict) {
		err = fmt.Errorf("create a table in %s: %w", t.Location(), fs.ErrExist)
	}
	if err != nil {
		return nil, err
	}
	return t.Snapshot(ctx)
}

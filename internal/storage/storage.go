// Package storage is the one interface through which laketune touches tables.
package storage

import (
	"context"
	"io"
	"iter"
	"net/url"
	"time"
)

// Store is a file system or a container. Names are full, slash-separated, decoded paths within it.
// A missing file or folder gives an error that matches fs.ErrNotExist. All methods are safe for concurrent use.
type Store interface {
	// Location spells a name as the user would type it.
	Location(name string) string
	// Resolve gives the name that an absolute URI has in this store, or false if it lies elsewhere.
	Resolve(uri *url.URL) (string, bool)
	// Remote reports whether each read costs a network round trip.
	Remote() bool
	// ClockLag is how far the store's clock has been seen to be behind this machine's. It is zero until the store has
	// dated something, and makes no request.
	ClockLag() time.Duration

	// Read fetches a whole file, into buf if it is large enough. It refuses one that is larger than the memory budget.
	Read(ctx context.Context, name string, buf []byte) ([]byte, error)
	// Open prepares ranged reads of a file.
	Open(ctx context.Context, name string) (File, error)
	// List streams the entries directly in a folder, in no particular order. The first error ends it.
	List(ctx context.Context, folder string, options ListOptions) iter.Seq2[Entry, error]

	// Create starts a file under a name that no other writer will choose.
	Create(ctx context.Context, name string) (Upload, error)
	// PutIfAbsent publishes a file atomically and durably unless the name is taken.
	// With an error the outcome is Unknown, or Absent if the store is sure that nothing was published.
	PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (Outcome, error)
	// Replace overwrites a small file atomically. Only hints and manifests may be replaced, never commits or data.
	Replace(ctx context.Context, name string, content []byte) error
	// Delete removes a file or an empty folder.
	Delete(ctx context.Context, name string) error
}

// File is open for ranged reads, which may run concurrently.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Upload is a file being written. It ends with Finish and then Sync, or with Abort at any point.
type Upload interface {
	io.Writer
	// Finish makes the file readable.
	Finish() error
	// Sync makes a finished file durable. It may run while the file is being read back.
	Sync() error
	// Abort discards the file.
	Abort() error
}

// Drafter is a Store that can take a file before it has its name, which saves copying a large one for PutIfAbsent.
type Drafter interface {
	Draft(ctx context.Context, name string) (Draft, error)
}

// Draft is a file that no other reader can find yet. Once written, it may be read concurrently. It must be released.
type Draft interface {
	io.Writer
	io.ReaderAt
	Size() int64
	// Publish ends the reading, and gives the file its name as PutIfAbsent would.
	Publish(ctx context.Context) (Outcome, error)
	Release()
}

// ListOptions narrow a listing.
type ListOptions struct {
	// After skips names that sort at or before it.
	After string
	// NamesOnly lets the store leave Size and Modified zero where they would cost a call for each entry.
	NamesOnly bool
}

// Entry is one name in a folder.
type Entry struct {
	Name     string // without its folder
	Kind     Kind
	Size     int64
	Modified time.Time
}

// Kind tells files from folders and from links, which a listing never follows.
type Kind uint8

// The kinds of entry.
const (
	KindFile Kind = iota
	KindFolder
	KindLink
)

// Outcome is the answer to PutIfAbsent. After Exists or Unknown the file may still be the caller's own,
// because a retry can collide with its first attempt.
type Outcome uint8

// The outcomes.
const (
	Unknown Outcome = iota
	Created
	Exists
	Absent
)

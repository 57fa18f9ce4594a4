// Package storage defines the interface through which laketune reads and writes tables.
package storage

import (
	"context"
	"io"
	"iter"
	"net/url"
	"time"
)

// Store is a file system or a container. Names are full, slash-separated, decoded paths within it. A missing file or
// folder returns an error that matches fs.ErrNotExist. All methods are safe for concurrent use.
type Store interface {
	// Location formats a name as the path or URL that a user would type.
	Location(name string) string
	// Resolve returns the name of an absolute URI in this store, or false if the URI is in another store.
	Resolve(uri *url.URL) (string, bool)
	// Remote reports whether each read costs a network round trip.
	Remote() bool
	// ClockLag returns how far the store's clock has been observed to be behind this machine's. It makes no request,
	// and is zero until the store has reported a time.
	ClockLag() time.Duration

	// Read returns a whole file, in buf if that is large enough. It refuses a file that is larger than the memory
	// budget.
	Read(ctx context.Context, name string, buf []byte) ([]byte, error)
	// Open opens a file for ranged reads.
	Open(ctx context.Context, name string) (File, error)
	// List streams the entries directly in a folder, in no particular order. The first error ends it.
	List(ctx context.Context, folder string, options ListOptions) iter.Seq2[Entry, error]

	// Create starts a new file. The caller must choose a name that no other writer will use.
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

// Drafter is a Store that can write a file before publishing it under its name. This avoids copying a large file for
// PutIfAbsent.
type Drafter interface {
	Draft(ctx context.Context, name string) (Draft, error)
}

// Draft is a file that is not yet visible to other readers. Once written, it may be read concurrently. It must be
// released.
type Draft interface {
	io.Writer
	io.ReaderAt
	Size() int64
	// Publish makes the file visible under its name, as PutIfAbsent would. The draft cannot be read afterwards.
	Publish(ctx context.Context) (Outcome, error)
	Release()
}

// ListOptions controls a listing.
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

// Kind is the type of an entry: file, folder or link. A listing never follows links.
type Kind uint8

// The kinds of entry.
const (
	KindFile Kind = iota
	KindFolder
	KindLink
)

// Outcome is the result of PutIfAbsent. After Exists or Unknown the file may still be the caller's own, because a retry
// can collide with its first attempt.
type Outcome uint8

// The outcomes.
const (
	Unknown Outcome = iota
	Created
	Exists
	Absent
)

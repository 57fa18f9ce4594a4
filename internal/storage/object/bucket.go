// Package object makes a storage.Store of any object store. The vendors' packages give it single calls, and it adds
// what they have in common: retries, folders, ranged reads, uploads in parts, and messages.
package object

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/laketune/laketune/internal/storage"
)

// Bucket makes one attempt at each call. An answer that is not a success is an *Error. Keys have no leading slash.
type Bucket interface {
	// Get streams a range of an object, or all of it if length is 0.
	Get(ctx context.Context, key string, offset, length int64) (Body, error)
	// List gives the page at a token, or the first, of the names directly under a prefix, which is empty or ends in a
	// slash. It may skip the keys that sort before from.
	List(ctx context.Context, prefix, from, token string) (Page, error)
	// Put writes a whole object atomically. With ifAbsent, an existing one gives an Error whose Fault is Taken.
	Put(ctx context.Context, key string, content *io.SectionReader, ifAbsent bool) error
	// StartParts begins an object that is not visible until it is complete.
	StartParts(ctx context.Context, key string) (Parts, error)
	// Delete removes one object, or an empty folder. It never removes what is in a folder.
	Delete(ctx context.Context, key string) error
}

// Body is the answer to Get.
type Body struct {
	io.ReadCloser
	// Length is that of the body, or negative if the server did not say.
	Length int64
	// ContentRange is the header of that name, which the answer to a range has.
	ContentRange string
}

// ErrNoListing is for a success that holds none, such as a proxy's page. An empty folder would say that no commit is newer.
var ErrNoListing = errors.New("the answer is not a listing: check the endpoint and any proxy")

// Page is part of a listing.
type Page struct {
	// Entries are named without the prefix. An object that marks the folder itself has an empty name.
	Entries []storage.Entry
	// Next is empty on the last page.
	Next string
	// Date is the server's time, or zero if it did not say.
	Date time.Time
}

// Parts is an object being uploaded. Any call may be repeated.
type Parts interface {
	Put(ctx context.Context, part Part) error
	// Complete publishes the object, once all of its parts have been put.
	Complete(ctx context.Context, count int) error
	Abort(ctx context.Context) error
}

// Part is PartSize bytes of an object, or fewer if it is the last. None is empty.
type Part struct {
	Index int // from 0
	Data  []byte
	Last  bool
}

// PartSize is above S3's minimum and a multiple of what GCS asks for. S3's 10,000 parts make a file of 60 GB.
const PartSize = 6 << 20

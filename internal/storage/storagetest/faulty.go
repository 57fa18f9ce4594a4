package storagetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"testing"

	"github.com/laketune/laketune/internal/storage"
)

// ErrInjected is wrapped by every failure that a Faulty store injects.
var ErrInjected = errors.New("injected fault")

// Fault is a way for a storage call to fail.
type Fault string

// The faults.
const (
	// Refused fails one call before it has any effect.
	Refused Fault = "refused"
	// ReplyLost lets one call take effect and then reports failure.
	ReplyLost Fault = "reply lost"
	// Outage is like ReplyLost, but every later call is refused too, as if the process had died.
	Outage Fault = "outage"
	// DiskFull stops a write half way, and refuses all later ones. Reads and deletes still work.
	DiskFull Fault = "disk full"
)

// Faulty fails the nth call to a store or to one of its files, counting from 1.
type Faulty struct {
	storage.Store
	Fault Fault
	Nth   int
	// Before, if set, runs before every call, so that a test can act as a concurrent writer at that moment.
	Before func(method, name string)

	mu    sync.Mutex
	calls int
}

// Tripped reports whether the nth call has been reached.
func (f *Faulty) Tripped() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.Nth > 0 && f.calls >= f.Nth
}

// EachFault runs an operation under each fault, failing its first call, then its second, and so on until every call has
// been failed. Each run should start from a fresh table, and check it afterwards through the plain store.
func EachFault(t *testing.T, store storage.Store, run func(t *testing.T, faulty *Faulty)) {
	for _, fault := range []Fault{Refused, ReplyLost, Outage, DiskFull} {
		for nth := 1; ; nth++ {
			faulty := &Faulty{Store: store, Fault: fault, Nth: nth}
			passed := t.Run(fmt.Sprintf("%s at call %d", fault, nth), func(t *testing.T) { run(t, faulty) })
			if !passed || !faulty.Tripped() {
				break
			}
		}
	}
}

// call counts a call, and either runs do or injects the fault. Calls without side effects pass a no-op.
func (f *Faulty) call(method, name string, writes bool, do func() error) error {
	if f.Before != nil {
		f.Before(method, name)
	}
	f.mu.Lock()
	f.calls++
	isNth := f.calls == f.Nth
	isLater := f.Nth > 0 && f.calls > f.Nth
	f.mu.Unlock()
	switch {
	case isNth && (f.Fault == ReplyLost || f.Fault == Outage):
		_ = do()
	case isNth && f.Fault == Refused, isLater && f.Fault == Outage:
	case (isNth || isLater) && f.Fault == DiskFull && writes:
	default:
		return do()
	}
	return fmt.Errorf("%s %s: %w: %s", method, name, ErrInjected, f.Fault)
}

// Read implements storage.Store.
func (f *Faulty) Read(ctx context.Context, name string, buf []byte) ([]byte, error) {
	if err := f.call("Read", name, false, func() error { return nil }); err != nil {
		return nil, err
	}
	return f.Store.Read(ctx, name, buf)
}

// Open implements storage.Store.
func (f *Faulty) Open(ctx context.Context, name string) (storage.File, error) {
	if err := f.call("Open", name, false, func() error { return nil }); err != nil {
		return nil, err
	}
	file, err := f.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return faultyFile{file, f, name}, nil
}

// List implements storage.Store. A failing listing yields its first entry and then the error.
func (f *Faulty) List(ctx context.Context, folder string, options storage.ListOptions) iter.Seq2[storage.Entry, error] {
	return func(yield func(storage.Entry, error) bool) {
		fault := f.call("List", folder, false, func() error { return nil })
		for entry, err := range f.Store.List(ctx, folder, options) {
			if fault != nil && err != nil {
				break
			}
			if !yield(entry, err) {
				return
			}
			if fault != nil {
				break
			}
		}
		if fault != nil {
			yield(storage.Entry{}, fault)
		}
	}
}

// Create implements storage.Store.
func (f *Faulty) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := f.call("Create", name, true, func() error { return nil }); err != nil {
		return nil, err
	}
	upload, err := f.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return faultyUpload{upload, f, name}, nil
}

// PutIfAbsent implements storage.Store. An injected failure returns Unknown, except that DiskFull returns Absent.
func (f *Faulty) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (outcome storage.Outcome, err error) {
	err = f.call("PutIfAbsent", name, true, func() (err error) {
		outcome, err = f.Store.PutIfAbsent(ctx, name, content)
		return err
	})
	switch {
	case !errors.Is(err, ErrInjected):
		return outcome, err
	case f.Fault == DiskFull:
		return storage.Absent, err
	}
	return storage.Unknown, err
}

// Replace implements storage.Store.
func (f *Faulty) Replace(ctx context.Context, name string, content []byte) error {
	return f.call("Replace", name, true, func() error { return f.Store.Replace(ctx, name, content) })
}

// Delete implements storage.Store.
func (f *Faulty) Delete(ctx context.Context, name string) error {
	return f.call("Delete", name, false, func() error { return f.Store.Delete(ctx, name) })
}

type faultyFile struct {
	storage.File
	store *Faulty
	name  string
}

func (f faultyFile) ReadAt(into []byte, offset int64) (int, error) {
	if err := f.store.call("ReadAt", f.name, false, func() error { return nil }); err != nil {
		return 0, err
	}
	return f.File.ReadAt(into, offset)
}

type faultyUpload struct {
	storage.Upload
	store *Faulty
	name  string
}

func (u faultyUpload) Write(data []byte) (written int, err error) {
	err = u.store.call("Write", u.name, true, func() (err error) {
		written, err = u.Upload.Write(data)
		return err
	})
	if errors.Is(err, ErrInjected) && u.store.Fault == DiskFull {
		written, _ = u.Upload.Write(data[:len(data)/2])
	}
	return written, err
}

func (u faultyUpload) Finish() error { return u.store.call("Finish", u.name, true, u.Upload.Finish) }
func (u faultyUpload) Sync() error   { return u.store.call("Sync", u.name, true, u.Upload.Sync) }
func (u faultyUpload) Abort() error  { return u.store.call("Abort", u.name, false, u.Upload.Abort) }

package delta

import (
	"io"
	"slices"
)

const (
	// firstWindow is small, because it is fetched for columns that may never be read.
	firstWindow = 256 << 10
	laterWindow = 4 << 20
)

// readAhead serves the sequential reads of one remote column from a few large ones. Each is fetched while the previous
// one is decoded.
type readAhead struct {
	source        io.ReaderAt
	end           int64
	current, next window
	fetched       chan error // of next
}

type window struct {
	start int64
	data  []byte
}

func (w window) end() int64 { return w.start + int64(len(w.data)) }

func newReadAhead(source io.ReaderAt, start, end int64) *readAhead {
	r := &readAhead{source: source, end: end, current: window{start: start}}
	r.fetchNext(firstWindow)
	return r
}

func (r *readAhead) fetchNext(most int64) {
	start := r.current.end()
	size := int(max(min(most, r.end-start), 0))
	next := window{start, slices.Grow(r.next.data[:0], size)[:size]}
	fetched := make(chan error, 1)
	r.next, r.fetched = next, fetched
	go func() {
		defer close(fetched)
		if n, err := r.source.ReadAt(next.data, start); n < size {
			fetched <- err
		}
	}()
}

func (r *readAhead) ReadAt(into []byte, offset int64) (n int, err error) {
	if offset < r.current.start || offset+int64(len(into)) > r.end {
		return r.source.ReadAt(into, offset)
	}
	for n < len(into) {
		if at := offset + int64(n); at < r.current.end() {
			n += copy(into[n:], r.current.data[at-r.current.start:])
			continue
		}
		if err := <-r.fetched; err != nil {
			r.end = 0 // The window holds nothing to serve.
			return n, err
		}
		r.current, r.next = r.next, r.current
		r.fetchNext(laterWindow)
	}
	return n, nil
}

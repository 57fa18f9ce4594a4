package rewrite

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
)

const (
	remoteLoads = 128
	// filesAhead bounds the open files and footers that wait their turn.
	filesAhead = 256
	// leastWeight stands for the footer of a tiny file.
	leastWeight = 16 << 10
)

// inputFile is a live file, opened and checked against the log.
type inputFile struct {
	*openFile
	add     *delta.Add
	deleted *roaring64.Bitmap // nil without a deletion vector
}

type load struct {
	inputFile
	weight int64
	err    error
	done   chan struct{}
}

// loader opens files ahead of their use, in order, holding about room bytes of them.
type loader struct {
	ctx     context.Context
	stop    context.CancelFunc
	queue   chan *load
	room    *semaphore.Weighted
	running sync.WaitGroup
}

func (r *run) newLoader(ctx context.Context, files []*delta.Add, room int64) *loader {
	l := &loader{queue: make(chan *load, min(len(files), filesAhead)), room: semaphore.NewWeighted(room)}
	l.ctx, l.stop = context.WithCancel(ctx)
	work := make(chan *load, cap(l.queue)+1)
	l.running.Go(func() {
		defer close(work)
		defer close(l.queue)
		for _, add := range files {
			next := &load{inputFile: inputFile{add: add}, weight: min(max(add.Size, leastWeight), room/2), done: make(chan struct{})}
			if l.room.Acquire(l.ctx, next.weight) != nil {
				return
			}
			work <- next
			l.queue <- next
		}
	})
	workers := runtime.GOMAXPROCS(0)
	if r.opener.store.Remote() {
		workers = remoteLoads
	}
	for range min(workers, len(files)) {
		l.running.Go(func() {
			for next := range work {
				next.err = r.load(l.ctx, &next.inputFile, room/2)
				close(next.done)
			}
		})
	}
	return l
}

// next gives a file that the caller must close, or nil after the last.
func (l *loader) next() (*inputFile, error) {
	next, ok := <-l.queue
	if !ok {
		return nil, l.ctx.Err()
	}
	<-next.done
	l.room.Release(next.weight)
	if next.err != nil {
		return nil, fmt.Errorf("read %s: %w", next.add.Path, next.err)
	}
	return &next.inputFile, nil
}

func (l *loader) close() {
	l.stop()
	for unused := range l.queue {
		if <-unused.done; unused.err == nil {
			unused.close()
		}
	}
	l.running.Wait()
}

func (r *run) load(ctx context.Context, file *inputFile, room int64) (err error) {
	defer bug.Catch(&err)
	name, err := r.snapshot.Table.FileName(file.add.Path)
	if err != nil {
		return err
	}
	if file.add.DeletionVector != nil {
		if file.deleted, err = r.snapshot.Table.DeletedRows(ctx, file.add); err != nil {
			return err
		}
	}
	if file.openFile, err = r.opener.open(ctx, name, file.add.Size, room); err != nil {
		return err
	}
	file.Meter = meterOf(ctx)
	if err = file.checkCounts(); err != nil {
		file.close()
	}
	return err
}

func (f *inputFile) checkCounts() error {
	rows := f.Rows()
	if f.add.NumRecords >= 0 && f.add.NumRecords != rows {
		return fmt.Errorf("it has %d rows, but the log says %d", rows, f.add.NumRecords)
	}
	if f.deleted != nil && !f.deleted.IsEmpty() && f.deleted.Maximum() >= uint64(rows) {
		return fmt.Errorf("it has %d rows, but its deletion vector names row %d", rows, f.deleted.Maximum())
	}
	return nil
}

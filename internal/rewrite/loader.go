package rewrite

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/scan"
)

const (
	remoteLoads = 128
	// filesAhead bounds the open files and footers that wait their turn.
	filesAhead = 256
	// leastWeight stands for the footer of a tiny file.
	leastWeight = 16 << 10
)

type load struct {
	add    *delta.Add
	file   *scan.File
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
			next := &load{add: add, weight: min(max(add.Size, leastWeight), room/2), done: make(chan struct{})}
			if l.room.Acquire(l.ctx, next.weight) != nil {
				return
			}
			work <- next
			l.queue <- next
		}
	})
	workers := runtime.GOMAXPROCS(0)
	if r.snapshot.Table.Store.Remote() {
		workers = remoteLoads
	}
	for range min(workers, len(files)) {
		l.running.Go(func() {
			for next := range work {
				next.file, next.err = r.opener.Open(l.ctx, next.add, scan.OpenOptions{BufferBytes: room / 2, Meter: meterOf(ctx)})
				close(next.done)
			}
		})
	}
	return l
}

// next gives a file that the caller must close, or nil after the last.
func (l *loader) next() (*scan.File, error) {
	next, ok := <-l.queue
	if !ok {
		return nil, l.ctx.Err()
	}
	<-next.done
	l.room.Release(next.weight)
	if next.err != nil {
		return nil, fmt.Errorf("read %s: %w", next.add.Path, next.err)
	}
	return next.file, nil
}

func (l *loader) close() {
	l.stop()
	for unused := range l.queue {
		<-unused.done
		if unused.err == nil {
			unused.file.Close()
		}
	}
	l.running.Wait()
}

package cli

import (
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/laketune/laketune/internal/progress"
	"github.com/laketune/laketune/internal/report"
)

// bars draws a progress bar for each running task, and clears the terminal when none is running.
type bars struct {
	terminal  *os.File
	mu        sync.Mutex
	container *mpb.Progress
	active    int
}

// progressBars returns a display that draws on file, or nil if file is not a terminal that can redraw lines.
func progressBars(file *os.File) progress.Display {
	if !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return (&bars{terminal: file}).start
}

func (b *bars) start(label string, total int64) (advance func(int64), finish func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.active++
	if b.active == 1 {
		b.container = mpb.New(mpb.WithOutput(b.terminal), mpb.WithWidth(40), mpb.WithRefreshRate(100*time.Millisecond))
	}
	bar := b.container.AddBar(total, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(report.Safe(label), decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.Percentage(decor.WC{W: 5}), decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncSpace)))
	return bar.IncrInt64, func() {
		bar.Abort(true)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.active--
		if b.active == 0 {
			b.container.Wait()
		}
	}
}

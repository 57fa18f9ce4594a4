package object

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/laketune/laketune/internal/storage"
)

// offsetClock dates its listings by a clock that is ahead of this machine's by an offset.
type offsetClock struct {
	Bucket
	offset time.Duration
}

func (o offsetClock) List(context.Context, string, string, string) (Page, error) {
	return Page{Date: time.Now().Add(o.offset)}, nil
}

func TestTheStoresTimeCountsOnlyIfItIsClearlyEarlier(t *testing.T) {
	for offset, want := range map[time.Duration]time.Duration{-time.Hour: -time.Hour, -time.Second: 0, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			store := New(offsetClock{offset: offset}, Options{})
			for _, err := range store.List(t.Context(), "/", storage.ListOptions{}) {
				t.Fatal(err)
			}
			if got := time.Until(storage.Time(store, time.Now())); got != want {
				t.Errorf("with a clock %s ahead, the time moved by %s", offset, got)
			}
		})
	}
}

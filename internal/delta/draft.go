package delta

import (
	"context"
	"io"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/storage"
)

func newDraft(ctx context.Context, store storage.Store, name string, budget *memory.Budget) (storage.Draft, error) {
	if drafter, ok := store.(storage.Drafter); ok {
		return drafter.Draft(ctx, name)
	}
	return spooledDraft{budget.NewSpool(), store, name}, nil
}

// spooledDraft buffers a draft locally, for a store that cannot hold a file before it is named.
type spooledDraft struct {
	*memory.Spool
	store storage.Store
	name  string
}

func (d spooledDraft) Publish(ctx context.Context) (storage.Outcome, error) {
	return d.store.PutIfAbsent(ctx, d.name, io.NewSectionReader(d, 0, d.Size()))
}

// draftStore serves an unpublished draft under its final name.
type draftStore struct {
	storage.Store
	name  string
	draft storage.Draft
}

type draftFile struct{ storage.Draft }

func (draftFile) Close() error { return nil }

func (s draftStore) Open(ctx context.Context, name string) (storage.File, error) {
	if name == s.name {
		return draftFile{s.draft}, nil
	}
	return s.Store.Open(ctx, name)
}

func (s draftStore) Read(ctx context.Context, name string, buf []byte) ([]byte, error) {
	if name == s.name {
		return io.ReadAll(io.NewSectionReader(s.draft, 0, s.draft.Size()))
	}
	return s.Store.Read(ctx, name, buf)
}

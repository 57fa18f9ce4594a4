package storage

import (
	"context"
	"io"

	"github.com/laketune/laketune/internal/refusal"
)

// ReadOnly wraps a store so that every write and delete is a refusal.
func ReadOnly(store Store) Store { return readOnly{store} }

type readOnly struct{ Store }

func (r readOnly) refuse(name string) error {
	return refusal.New("read-only mode forbids changing %s", r.Location(name))
}

func (r readOnly) Create(_ context.Context, name string) (Upload, error) { return nil, r.refuse(name) }

func (r readOnly) PutIfAbsent(_ context.Context, name string, _ io.ReadSeeker) (Outcome, error) {
	return Absent, r.refuse(name)
}

func (r readOnly) Replace(_ context.Context, name string, _ []byte) error { return r.refuse(name) }

func (r readOnly) Delete(_ context.Context, name string) error { return r.refuse(name) }

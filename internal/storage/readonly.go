package storage

import (
	"context"
	"io"

	"github.com/laketune/laketune/internal/refusal"
)

// ReadOnly wraps a store so that every write and delete returns a refusal.
func ReadOnly(store Store) Store {
	return Refusing(store, func(location string) error { return refusal.New("read-only mode forbids changing %s", location) })
}

// Refusing wraps a store so that every write and delete returns the error that why builds from its location.
func Refusing(store Store, why func(location string) error) Store { return readOnly{store, why} }

// Refusal returns the error that a write to name would get from a ReadOnly or Refusing store. It returns nil for other
// stores.
func Refusal(store Store, name string) error {
	if wrapped, ok := store.(readOnly); ok {
		return wrapped.refuse(name)
	}
	return nil
}

type readOnly struct {
	Store
	why func(location string) error
}

func (r readOnly) refuse(name string) error { return r.why(r.Location(name)) }

func (r readOnly) Create(_ context.Context, name string) (Upload, error) { return nil, r.refuse(name) }

func (r readOnly) PutIfAbsent(_ context.Context, name string, _ io.ReadSeeker) (Outcome, error) {
	return Absent, r.refuse(name)
}

func (r readOnly) Replace(_ context.Context, name string, _ []byte) error { return r.refuse(name) }

func (r readOnly) Delete(_ context.Context, name string) error { return r.refuse(name) }

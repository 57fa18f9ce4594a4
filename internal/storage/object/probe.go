package object

import (
	"context"
	"crypto/rand"
	"path"
	"sync"

	"github.com/laketune/laketune/internal/refusal"
)

// ProveConditionalPut returns a guard for a store that might ignore the condition of a put, and so silently overwrite
// another writer's commit. Before the first commit, the guard puts a scratch object twice and checks that the second
// put fails.
func ProveConditionalPut(bucket Bucket) func(context.Context, string, Change) error {
	var mu sync.Mutex
	proven := false
	return func(ctx context.Context, key string, change Change) error {
		mu.Lock()
		defer mu.Unlock()
		if proven || change != Committing {
			return nil
		}
		scratch := path.Join(path.Dir(key), ".laketune-probe-"+rand.Text())
		defer func() { _ = bucket.Delete(ctx, scratch) }() // Readers ignore such a name.
		for range 2 {
			err := bucket.Put(ctx, scratch, Section([]byte{0}), true)
			if answer := asResponseError(err); answer != nil && answer.Fault == Taken {
				proven = true
				return nil
			}
			if err != nil {
				return err
			}
		}
		return refusal.New("the store ignores the condition of a put, so a commit could overwrite another: upgrade the server")
	}
}

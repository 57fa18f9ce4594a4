package run

import (
	"context"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/tabletest"
)

// countingStore counts how often each commit is opened.
type countingStore struct {
	storage.Store
	mutex sync.Mutex
	opens map[string]int
}

func (s *countingStore) count(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if strings.HasSuffix(name, ".json") {
		s.opens[path.Base(name)]++
	}
}

func (s *countingStore) Read(ctx context.Context, name string, buffer []byte) ([]byte, error) {
	s.count(name)
	return s.Store.Read(ctx, name, buffer)
}

func (s *countingStore) Open(ctx context.Context, name string) (storage.File, error) {
	s.count(name)
	return s.Store.Open(ctx, name)
}

func TestAFixOpensAnOldCommitAtMostTwice(t *testing.T) {
	p := newPatient(t)
	for range 25 {
		p.write(tabletest.Spec{Files: 1, AgeMinutes: 25 * minutesPerDay})
	}
	p.choices.Layer = policy.Silver
	p.expire(8)
	last := p.snapshot().Version
	store := &countingStore{Store: p.table.Store, opens: map[string]int{}}
	p.table.Store = store
	p.Commits = delta.NewCommitCache(1 << 20)
	p.fix(p.plan(allowingAll), "optimize done", "properties done", "vacuum done")
	for version := range last + 1 {
		name := path.Base(deltatest.LogName(version, "json"))
		if opens := store.opens[name]; opens < 1 || opens > 2 {
			t.Errorf("%s was opened %d times", name, opens)
		}
	}
}

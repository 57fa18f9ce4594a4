package main

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/action"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/run"
	"github.com/laketune/laketune/internal/tabletest"
	"github.com/laketune/laketune/internal/target"
)

func TestSmallFilesAreFetchedTogetherWithOneRequestEach(t *testing.T) {
	const files = 20
	var (
		optimizing atomic.Bool
		inputs     sync.Map
		downloads  atomic.Int64
		allBegun   = make(chan struct{})
	)
	r := serve(t, "azure", func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if !optimizing.Load() && strings.HasSuffix(r.URL.Path, ".parquet") {
			inputs.Store(r.URL.Path, true)
		} else if _, isInput := inputs.Load(r.URL.Path); isInput {
			if downloads.Add(1) == files {
				close(allBegun)
			}
			select {
			case <-allBegun:
			case <-time.After(time.Minute):
				t.Error("the downloads do not overlap")
			}
		}
		store.ServeHTTP(w, r)
	})
	r.withTable(t, tabletest.Spec{Files: files})
	table, err := target.Options{}.One(r.url + "/t")
	must(t, err)
	optimizing.Store(true)
	outcomes, err := run.Runner{Budget: memory.New(256 << 20)}.Apply(t.Context(), table, run.ApplyOptions{}, action.Optimize{})
	must(t, err)
	if result := outcomes[0].Result.(action.OptimizeResult); result.FilesRemoved != files || downloads.Load() != files {
		t.Errorf("%d files took %d requests", result.FilesRemoved, downloads.Load())
	}
}

package azure

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/object"
)

// shortcuts caches which paths in a workspace are shortcuts. A write through a shortcut would change its target.
type shortcuts struct {
	kinds  sync.Map // from the key of each folder and link that a listing showed to its kind
	listed sync.Map // of folders that were listed to the end
	asked  sync.Map // from key to whether it is a shortcut
	asking singleflight.Group
}

func (s *shortcuts) learn(folder string, page object.Page) {
	for _, entry := range page.Entries {
		if entry.Kind != storage.KindFile {
			s.kinds.Store(path.Join(folder, entry.Name), entry.Kind)
		}
	}
	if page.Next == "" {
		s.listed.Store(folder, true)
	}
}

// refuseShortcuts returns a refusal if key, or any parent folder below Tables or Files, is a shortcut. It queries each
// folder even if a listing showed it as plain, so that either of OneLake's two signals is enough.
func (w *workspace) refuseShortcuts(ctx context.Context, key string, change object.Change) error {
	if _, listed := w.shortcuts.listed.Load(path.Dir(key)); listed || change != object.Deleting {
		if _, isFolder := w.shortcuts.kinds.Load(key); !isFolder {
			key = path.Dir(key) // It is a new file, or one of thousands that a vacuum has listed.
		}
	}
	var group bug.Group
	for ; strings.Count(key, "/") >= 2; key = path.Dir(key) {
		folder := key
		group.Go(func() error {
			isShortcut, err := w.isShortcut(ctx, folder)
			if isShortcut {
				return refusal.New("%s is a OneLake shortcut, and nothing is changed through one: give the URL of its target", folder)
			}
			return err
		})
	}
	return group.Wait()
}

func (w *workspace) isShortcut(ctx context.Context, key string) (bool, error) {
	if kind, _ := w.shortcuts.kinds.Load(key); kind == storage.KindLink {
		return true, nil
	}
	for {
		if known, ok := w.shortcuts.asked.Load(key); ok {
			return known.(bool), nil
		}
		_, err, _ := w.shortcuts.asking.Do(key, func() (any, error) {
			response, err := w.call(ctx, http.MethodHead, key, nil)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			w.shortcuts.asked.Store(key, strings.EqualFold(response.Header.Get("x-ms-onelake-shortcut-path"), "true"))
			return nil, nil
		})
		// The shared call may have been cancelled by another caller. If so, try again.
		if err != nil && (ctx.Err() != nil || !errors.Is(err, context.Canceled)) {
			return false, err
		}
	}
}

package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/auth"
	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/onelake"
)

// Directory caches workspace lookups and shallow clone searches for one run. The zero value is ready to use, and is
// safe for concurrent use.
type Directory struct {
	workspaces    memo[*workspace]
	neighbourhood neighbourhood
}

// memo computes a value once for each key.
type memo[Value any] struct{ calls sync.Map }

func (m *memo[Value]) get(key string, find func() (Value, error)) (Value, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(find))
	return call.(func() (Value, error))()
}

// workspace is a Fabric workspace and its items. Shortcuts, capacity and models are fetched on first use.
type workspace struct {
	fabric.Workspace
	client     *fabric.Client
	items      []fabric.Item
	lakehouses []fabric.Lakehouse

	shortcuts memo[[]fabric.Shortcut]
	capacity  memo[fabric.Capacity]
	models    memo[[]model]
}

func (d *Directory) workspace(ctx context.Context, signIn *auth.Credential, nameOrID string) (*workspace, error) {
	return d.workspaces.get(strings.ToLower(nameOrID), func() (_ *workspace, err error) {
		w := &workspace{}
		w.client, err = fabric.FromEnvironment(cmp.Or(signIn, &auth.Credential{}))
		if err != nil {
			return nil, err
		}
		w.Workspace, err = w.client.Workspace(ctx, nameOrID)
		if err != nil {
			return nil, err
		}
		var group bug.Group
		group.Go(func() (err error) {
			w.items, err = w.client.Items(ctx, w.ID)
			return err
		})
		w.lakehouses, err = w.client.Lakehouses(ctx, w.ID)
		if err = cmp.Or(group.Wait(), err); err != nil {
			return nil, err
		}
		return w, nil
	})
}

func (w *workspace) item(address onelake.Address) (fabric.Item, error) {
	var found []fabric.Item
	for _, item := range w.items {
		if strings.EqualFold(item.ID, address.Item) || item.DisplayName+"."+item.Type == address.Item {
			found = []fabric.Item{item}
			break
		}
		if strings.EqualFold(item.DisplayName+"."+item.Type, address.Item) {
			found = append(found, item)
		}
	}
	switch {
	case len(found) > 1:
		return fabric.Item{}, fmt.Errorf("several items are named %s but for letter case: give the id", address.Item)
	case len(found) == 0:
		return fabric.Item{}, fmt.Errorf("the workspace %s has no item %s: check the URL, or give that of the workspace", w.DisplayName, address.Item)
	case found[0].Type == onelake.SQLEndpoint:
		return fabric.Item{}, errors.New("the id is that of a SQL analytics endpoint, which holds no files: copy the URL of its lakehouse")
	}
	return found[0], nil
}

func (w *workspace) lakehouse(id string) (fabric.Lakehouse, bool) {
	if i := slices.IndexFunc(w.lakehouses, func(l fabric.Lakehouse) bool { return l.ID == id }); i >= 0 {
		return w.lakehouses[i], true
	}
	return fabric.Lakehouse{}, false
}

// holdsTables reports whether items of a type keep Delta tables in OneLake.
func holdsTables(itemType string) bool {
	owner := ownerOf(itemType)
	return itemType != "" && owner != OtherItem || slices.Contains([]string{"SQLDatabase", "CosmosDBDatabase", "SnowflakeDatabase"}, itemType)
}

package target

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/web"
)

const tablesFolder = "Tables"

var (
	errNotLookedAt = errors.New("the table's item has not been looked at")
	errSigned      = errors.New("a URL with a SAS reaches only OneLake")
)

// home is what is known of a place in OneLake.
type home struct {
	address onelake.Address
	// workspace is nil if Fabric's API is out of reach, and unreached says why.
	workspace *workspace
	unreached error
	// item has only what the address tells, without a workspace.
	item           fabric.Item
	shortcut, view bool
	// doubt says what could not be found out that a write depends on.
	doubt error
}

// locate is One, and also finds out the item in OneLake and whether the way to the place leads through a shortcut.
func (o Options) locate(ctx context.Context, location string) (Table, error) {
	table, err := o.One(location)
	if err != nil || table.home == nil {
		return table, err
	}
	return table, o.findHome(ctx, table, location)
}

func (o Options) findHome(ctx context.Context, table Table, location string) (err error) {
	defer bug.Catch(&err)
	h := table.home
	var linked bug.Group
	linked.Go(func() error { return table.findShortcutAbove(ctx) })
	if parts, _ := web.Split(location); strings.Contains("&"+parts.Query, "&sig=") {
		h.unreached = errSigned
	} else {
		h.workspace, h.unreached = cmp.Or(o.Directory, &Directory{}).workspace(ctx, o.SignIn, h.address.Workspace)
	}
	h.doubt = linked.Wait()
	h.item = fabric.Item{DisplayName: h.address.ItemName(), Type: h.address.Type}
	if h.workspace != nil && h.address.Item != "" {
		h.item, err = h.workspace.item(h.address)
	}
	return cmp.Or(ctx.Err(), err)
}

// findShortcutAbove lists each folder from Tables or Files down to the place.
func (t Table) findShortcutAbove(ctx context.Context) error {
	for name, depth := t.Root, strings.Count(t.home.address.Path, "/"); depth > 0; name, depth = path.Dir(name), depth-1 {
		for entry, err := range t.Store.List(ctx, path.Dir(name), storage.ListOptions{NamesOnly: true}) {
			if err != nil {
				return fmt.Errorf("it cannot be told whether the table is a shortcut: %w", err)
			}
			if entry.Kind == storage.KindLink && strings.EqualFold(entry.Name, path.Base(name)) {
				t.home.shortcut = true
				return nil
			}
		}
	}
	return nil
}

// inspect finds out the rest of what decides whether a table may be written.
func (t Table) inspect(ctx context.Context) {
	h := t.home
	if h == nil || t.Err != nil || t.Owner() != "" {
		return
	}
	if h.item.Type == "" {
		h.doubt = fmt.Errorf("the item's type cannot be told from its id (%w): name it in the URL, as in NAME.Lakehouse",
			cmp.Or(h.unreached, errors.New("the URL is that of a workspace")))
		return
	}
	if w := h.workspace; w != nil {
		// This takes a scope that a notebook's token can lack. OneLake's listing has shown the shortcuts too.
		known, _ := w.shortcuts.get(h.item.ID, func() ([]fabric.Shortcut, error) { return w.client.Shortcuts(ctx, h.item) })
		h.shortcut = slices.ContainsFunc(known, func(s fabric.Shortcut) bool {
			return strings.HasPrefix(strings.ToLower("/"+h.address.Path+"/"), strings.ToLower(path.Join("/", s.Path, s.Name)+"/"))
		})
	}
	var err error
	if h.view, err = t.isView(ctx); err != nil && h.doubt == nil {
		h.doubt = fmt.Errorf("it cannot be told whether the table is a materialized lake view: %w", err)
	}
}

// maxCatalogRecord is far more than the columns of any table take.
const maxCatalogRecord = 32 << 20

// isView reads the record that Fabric's catalog keeps in a table's folder. Despite its name it may be plain JSON.
func (t Table) isView(ctx context.Context) (bool, error) {
	content, err := t.Store.Read(ctx, path.Join(t.Root, "_metadata", "table.json.gz"), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var text io.Reader = bytes.NewReader(content)
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		text = unzipped
	}
	var record struct {
		ViewText       string
		SourceEntities []json.RawMessage
	}
	if err := json.NewDecoder(io.LimitReader(text, maxCatalogRecord)).Decode(&record); err != nil {
		return false, fmt.Errorf("_metadata/table.json.gz: %w", err)
	}
	return record.ViewText != "" || len(record.SourceEntities) > 0, nil
}

// belowTables gives the folders between an item's Tables and the place, or false if it lies elsewhere.
func (h *home) belowTables() ([]string, bool) {
	parts := strings.Split(h.address.Path, "/")
	return parts[1:], strings.EqualFold(parts[0], tablesFolder)
}

// Lakehouse is where Fabric can run jobs on a table.
type Lakehouse struct {
	fabric.Lakehouse
	Client *fabric.Client
	// Table is empty for a table that the lakehouse's catalog cannot name, and Schema also if it has no schemas.
	Schema, Table string
}

// Lakehouse gives the lakehouse that holds the table, or says why Fabric cannot be asked to work on it.
func (t Table) Lakehouse() (Lakehouse, error) {
	h := t.home
	switch {
	case h == nil:
		return Lakehouse{}, errors.New("the table is not in OneLake")
	case h.workspace == nil:
		return Lakehouse{}, fmt.Errorf("the Fabric API is out of reach: %w", cmp.Or(h.unreached, errNotLookedAt))
	}
	found, ok := h.workspace.lakehouse(h.item.ID)
	if !ok {
		return Lakehouse{}, errors.New("the table is not in a lakehouse")
	}
	lakehouse, hasSchemas := Lakehouse{Lakehouse: found, Client: h.workspace.client}, found.Properties.DefaultSchema != ""
	switch parts, inTables := h.belowTables(); {
	case inTables && hasSchemas && len(parts) == 2:
		lakehouse.Schema, lakehouse.Table = parts[0], parts[1]
	case inTables && !hasSchemas && len(parts) == 1:
		lakehouse.Table = parts[0]
	}
	return lakehouse, nil
}

// InOneLake reports whether the table was given by a OneLake URL.
func (t Table) InOneLake() bool { return t.home != nil }

// spelled is the table's Root with names in place of ids.
func (t Table) spelled() string {
	h := t.home
	if h == nil || h.workspace == nil {
		return t.Root
	}
	if h.address.Item == "" {
		return "/" + h.workspace.DisplayName
	}
	return path.Join("/", h.workspace.DisplayName, h.item.DisplayName+"."+h.item.Type, h.address.Path)
}

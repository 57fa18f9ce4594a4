package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/fabric"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/storage"
)

const (
	logFolder = "_delta_log"
	// deepestTable is a table in a schema. Looking no deeper also ends a circle of shortcuts.
	deepestTable = 2
)

// Discover finds the tables at or under each location, in the order of their names. It does not look inside tables,
// hidden folders or links, but for the shortcuts among an item's Tables. A location without tables, or a folder that
// cannot be listed, gives a Table with Err.
func (o Options) Discover(ctx context.Context, locations ...string) []Table {
	o.Directory = cmp.Or(o.Directory, &Directory{})
	var tables []Table
	seen := map[string]bool{}
	for _, location := range locations {
		for _, table := range o.under(ctx, location) {
			identity := table.Location
			if table.home != nil && table.home.item.ID != "" { // One table has many URLs.
				identity = path.Join(table.home.item.ID, table.home.address.Path)
			}
			if !seen[identity] {
				seen[identity] = true
				tables = append(tables, table)
			}
		}
	}
	tables, err := o.apply(tables)
	if err != nil {
		return []Table{{Name: redact(locations[0]), Location: redact(locations[0]), Err: err}}
	}
	nameApart(tables)
	return tables
}

func (o Options) under(ctx context.Context, location string) []Table {
	top, err := o.locate(ctx, location)
	if err != nil {
		return []Table{{Name: redact(location), Location: redact(location), Err: err}}
	}
	tables := o.search(ctx, top)
	for _, table := range tables { // Those that a filter leaves out may be clones too.
		o.Directory.remember(table)
	}
	if len(tables) == 0 {
		top.Err = fmt.Errorf("no Delta table in %s", top.Location)
		return []Table{top}
	}
	slices.SortFunc(tables, func(a, b Table) int { return cmp.Compare(a.Name, b.Name) })
	return tables
}

// search looks at a level of folders at a time.
func (o Options) search(ctx context.Context, top Table) (tables []Table) {
	for level, isTop := []Table{top}, true; len(level) > 0; isTop = false {
		var next []Table
		var mu sync.Mutex
		var group bug.Group
		group.SetLimit(top.Parallelism())
		for _, folder := range level {
			group.Go(func() error {
				children, isTable, err := o.examine(ctx, folder, isTop)
				if isTop || !errors.Is(err, fs.ErrNotExist) { // It may have been deleted since its parent was listed.
					folder.Err = err
				}
				mu.Lock()
				defer mu.Unlock()
				if next = append(next, children...); isTable || folder.Err != nil {
					tables = append(tables, folder)
				}
				return nil
			})
		}
		_ = group.Wait()
		level = next
	}
	return tables
}

// examine tells a table from a folder to look further in. A panic is that folder's error.
func (o Options) examine(ctx context.Context, folder Table, isTop bool) (children []Table, isTable bool, err error) {
	defer bug.Catch(&err)
	if o.Unchanged != nil && o.Unchanged(ctx, folder) {
		if folder.home != nil {
			folder.home.doubt = errNotLookedAt
		}
		return nil, true, nil
	}
	if children, err = folder.children(ctx, isTop); !errors.Is(err, errIsTable) {
		return children, false, err
	}
	folder.inspect(ctx)
	return nil, true, nil
}

var errIsTable = errors.New("the folder is a table")

// children gives the folders to look in next.
func (t Table) children(ctx context.Context, isTop bool) (children []Table, err error) {
	below, depth, inTables := t.Name, 0, false
	if isTop {
		below = ""
	}
	if h := t.home; h != nil {
		switch parts, ok := h.belowTables(); {
		case h.address.Item == "":
			return t.items(ctx)
		case h.address.Path == "": // Files can hold any number of folders, and is searched only if it is named.
			return t.child(tablesFolder, below).children(ctx, isTop)
		default:
			depth, inTables = len(parts), ok
		}
	}
	if (!inTables || depth > 0) && hasLog(ctx, t) {
		return nil, errIsTable
	}
	for entry, err := range t.Store.List(ctx, t.Root, storage.ListOptions{NamesOnly: true}) {
		switch {
		case err != nil:
			return nil, err
		case entry.Name == logFolder: // Reading the table will say what is wrong with its log.
			return nil, errIsTable
		case strings.HasPrefix(entry.Name, ".") || inTables && depth >= deepestTable:
		case entry.Kind == storage.KindFolder || entry.Kind == storage.KindLink && inTables:
			child := t.child(entry.Name, path.Join(below, entry.Name))
			if entry.Kind == storage.KindLink {
				child.home.shortcut = true
			}
			children = append(children, child)
		}
	}
	return children, nil
}

// items gives the items of a workspace that can hold tables: those that Fabric's API lists, or else OneLake.
func (t Table) items(ctx context.Context) (children []Table, err error) {
	add := func(folder string, item fabric.Item) {
		child := t.child(folder, item.DisplayName)
		child.home.address.Item, child.home.address.Path, child.home.item = folder, "", item
		children = append(children, child)
	}
	if w := t.home.workspace; w != nil {
		for _, item := range w.items {
			if holdsTables(item.Type) && onelake.IsID(t.home.address.Workspace) { // OneLake takes two ids or two names.
				add(item.ID, item)
			} else if holdsTables(item.Type) {
				add(item.DisplayName+"."+item.Type, item)
			}
		}
		return children, nil
	}
	for entry, err := range t.Store.List(ctx, t.Root, storage.ListOptions{NamesOnly: true}) {
		if err != nil {
			return nil, err
		}
		named := onelake.Address{Item: entry.Name}
		if itemType := strings.TrimPrefix(path.Ext(entry.Name), "."); onelake.IsID(entry.Name) || holdsTables(itemType) {
			add(entry.Name, fabric.Item{DisplayName: named.ItemName(), Type: itemType})
		}
	}
	return children, nil
}

// hasLog saves listing a table's own folder, which can hold a million files.
func hasLog(ctx context.Context, folder Table) bool {
	for _, err := range folder.Store.List(ctx, path.Join(folder.Root, logFolder), storage.ListOptions{NamesOnly: true}) {
		return err == nil
	}
	return false
}

// nameApart names tables by their location where two targets would give them the same name.
func nameApart(tables []Table) {
	uses := map[string]int{}
	for _, table := range tables {
		uses[table.Name]++
	}
	for i := range tables {
		if uses[tables[i].Name] > 1 {
			tables[i].Name = tables[i].Location
		}
	}
}

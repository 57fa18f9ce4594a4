// Package target leads from what the user typed to the tables there, and says whether they may be written.
package target

import (
	"cmp"
	"context"
	"net/url"
	"path"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/storage"
)

// Table is a place where a table should be.
type Table struct {
	delta.Table
	// Name is the path below the target, or the folder's own name if the table is the target.
	Name     string
	Location string
	// Err says why the place could not be searched. With it, only Name and Location are set.
	Err error

	// home is nil outside OneLake.
	home *home
	// directory is that of the options by which the table was found, and may be nil.
	directory *Directory
}

// Options say how tables are found.
type Options struct {
	Access
	Filter
	// Directory may be nil, and then Fabric is asked anew for each location, and clones are looked for anew each time.
	Directory *Directory
	// Unchanged, unless nil, is asked first about each folder, by several goroutines. One that it vouches for is taken
	// for a table without a look at it, and so cannot be written in OneLake.
	Unchanged func(context.Context, Table) bool
}

// One gives the table at a location, without reading anything. In OneLake it cannot be written: see Resolve.
func (o Options) One(location string) (Table, error) {
	location = Unmounted(location)
	store, root, err := o.Open(location)
	if err != nil {
		return Table{}, err
	}
	if path.Base(root) == logFolder {
		root = path.Dir(root)
	}
	table := at(store, root, path.Base(root))
	table.directory = o.Directory
	if address, err := onelake.Parse(location); err == nil {
		if path.Base(address.Path) == logFolder {
			address.Path = path.Dir(address.Path)
		}
		table.home = &home{address: address, doubt: errNotLookedAt}
	}
	return table, nil
}

// Resolve is One, and also finds out what a table in OneLake belongs to.
func (o Options) Resolve(ctx context.Context, location string) (table Table, err error) {
	defer bug.Catch(&err)
	if table, err = o.locate(ctx, location); err == nil {
		table.inspect(ctx)
		o.Directory.remember(table)
	}
	return table, err
}

func at(store storage.Store, root, name string) Table {
	return Table{Table: delta.Table{Store: store, Root: root}, Name: name, Location: store.Location(root)}
}

// child gives a folder in this one.
func (t Table) child(folder, name string) Table {
	child := at(t.Store, path.Join(t.Root, folder), name)
	child.directory = t.directory
	if t.home != nil {
		child.home = new(*t.home)
		child.home.address = t.home.address.Join(folder)
	}
	return child
}

// SparkPath spells the table's folder for Hadoop, which decodes nothing and takes no https URL for OneLake.
func (t Table) SparkPath() string {
	if h := t.home; h != nil {
		workspace, item := cmp.Or(h.item.WorkspaceID, h.address.Workspace), cmp.Or(h.item.ID, h.address.Item)
		return "abfss://" + workspace + "@" + cmp.Or(h.address.Host, onelake.GlobalHost) + path.Join("/", item, h.address.Path)
	}
	location := t.Table.Location()
	if decoded, err := url.PathUnescape(location); err == nil && t.Store.Remote() {
		return decoded
	}
	return location
}

// Package target resolves the locations that the user gives to tables, and decides whether they may be written.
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

// Table is a location that is expected to hold a Delta table.
type Table struct {
	delta.Table
	// Name is the path below the target, or the folder's own name if the table is the target.
	Name     string
	Location string
	// Err is set if the location could not be searched. Only Name and Location are then valid.
	Err error

	// home is nil outside OneLake.
	home *home
	// directory is the Directory of the Options that found the table. It may be nil.
	directory *Directory
}

// Options controls how tables are found.
type Options struct {
	Access
	Filter
	// Directory caches Fabric lookups and clone searches. If it is nil, nothing is cached.
	Directory *Directory
	// Unchanged, if not nil, is called first for each folder, possibly concurrently. If it returns true, the folder is
	// treated as a table without being inspected, and so cannot be written if it is in OneLake.
	Unchanged func(context.Context, Table) bool
}

// One returns the table at a location, without any I/O. A OneLake table from One cannot be written; use Resolve for
// that.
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
		table.home = &home{address: address, inspectErr: errNotInspected}
	}
	return table, nil
}

// Resolve is like One, but also looks up the item and the owner of a table in OneLake.
func (o Options) Resolve(ctx context.Context, location string) (table Table, err error) {
	defer bug.Catch(&err)
	table, err = o.locate(ctx, location)
	if err == nil {
		table.inspect(ctx)
		o.Directory.remember(table)
	}
	return table, err
}

func at(store storage.Store, root, name string) Table {
	return Table{Table: delta.Table{Store: store, Root: root}, Name: name, Location: store.Location(root)}
}

// child returns a subfolder as a Table with the given name.
func (t Table) child(folder, name string) Table {
	child := at(t.Store, path.Join(t.Root, folder), name)
	child.directory = t.directory
	if t.home != nil {
		child.home = new(*t.home)
		child.home.address = t.home.address.Join(folder)
	}
	return child
}

// SparkPath returns the table's location as a Hadoop path. Hadoop does not decode escapes, and does not accept https
// URLs for OneLake.
func (t Table) SparkPath() string {
	if h := t.home; h != nil {
		workspace := cmp.Or(h.item.WorkspaceID, h.address.Workspace)
		item := cmp.Or(h.item.ID, h.address.Item)
		return "abfss://" + workspace + "@" + cmp.Or(h.address.Host, onelake.GlobalHost) + path.Join("/", item, h.address.Path)
	}
	location := t.Table.Location()
	if decoded, err := url.PathUnescape(location); err == nil && t.Store.Remote() {
		return decoded
	}
	return location
}

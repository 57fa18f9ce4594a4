// Package target leads from what the user typed to the tables there, and says whether they may be written.
package target

import (
	"path"

	"github.com/laketune/laketune/internal/delta"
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
}

// Options say how tables are found.
type Options struct {
	Access
}

// One gives the table at a location, without reading anything.
func (o Options) One(location string) (Table, error) {
	store, root, err := o.Open(location)
	if err != nil {
		return Table{}, err
	}
	if path.Base(root) == logFolder {
		root = path.Dir(root)
	}
	return at(store, root, path.Base(root)), nil
}

func at(store storage.Store, root, name string) Table {
	return Table{Table: delta.Table{Store: store, Root: root}, Name: name, Location: store.Location(root)}
}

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

	"github.com/laketune/laketune/internal/storage"
)

const logFolder = "_delta_log"

// Discover finds the tables at or under each location, in the order of their names. It does not look inside tables,
// hidden folders or links. A location without tables, or a folder that cannot be listed, gives a Table with Err.
func (o Options) Discover(ctx context.Context, locations ...string) []Table {
	var tables []Table
	seen := map[string]bool{}
	for _, location := range locations {
		for _, table := range o.under(ctx, location) {
			if !seen[table.Location] {
				seen[table.Location] = true
				tables = append(tables, table)
			}
		}
	}
	nameApart(tables)
	return tables
}

func (o Options) under(ctx context.Context, location string) []Table {
	top, err := o.One(location)
	if err != nil {
		return []Table{{Name: redact(location), Location: redact(location), Err: err}}
	}
	tables := search(ctx, top, "")
	if len(tables) == 0 {
		top.Err = fmt.Errorf("no Delta table in %s", top.Location)
		return []Table{top}
	}
	slices.SortFunc(tables, func(a, b Table) int { return cmp.Compare(a.Name, b.Name) })
	return tables
}

// search looks in one folder, whose path below the target is given.
func search(ctx context.Context, folder Table, below string) []Table {
	if hasLog(ctx, folder) {
		return []Table{folder}
	}
	var children []string
	for entry, err := range folder.Store.List(ctx, folder.Root, storage.ListOptions{NamesOnly: true}) {
		switch {
		case errors.Is(err, fs.ErrNotExist) && below != "": // deleted since its parent was listed
			return nil
		case err != nil:
			folder.Err = err
			return []Table{folder}
		case entry.Name == logFolder: // Reading the table will say what is wrong with its log.
			return []Table{folder}
		case entry.Kind == storage.KindFolder && !strings.HasPrefix(entry.Name, "."):
			children = append(children, entry.Name)
		}
	}
	var tables []Table
	for _, child := range children {
		name := path.Join(below, child)
		tables = append(tables, search(ctx, at(folder.Store, path.Join(folder.Root, child), name), name)...)
	}
	return tables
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

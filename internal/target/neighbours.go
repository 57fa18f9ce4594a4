package target

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/policy"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
)

const (
	filesFolder = "Files"
	// neighbourReaders is how many neighbours are read at once. Each reads its own commits in parallel.
	neighbourReaders = 8
)

// place is a folder to search for shallow clones.
type place struct {
	Table
	// depth is how many levels below the folder are searched.
	depth int
	// inLakehouse is set for a table or a schema of a lakehouse. linked is set if the folder is reached through a link
	// or a shortcut.
	inLakehouse, linked bool
}

// neighbourhood holds the run's targets and caches the searches around them.
type neighbourhood struct {
	mu      sync.Mutex
	targets []Table
	known   map[string]bool

	borrowed memo[*delta.PathSet]
	searches memo[[]delta.Neighbour]
}

// remember adds a table to the run's targets.
func (d *Directory) remember(table Table) {
	if d == nil || table.Store == nil {
		return
	}
	n := &d.neighbourhood
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.known == nil {
		n.known = map[string]bool{}
	}
	if !n.known[table.Location] {
		n.known[table.Location] = true
		n.targets = append(n.targets, table)
	}
}

// Neighbours returns the shallow clones that may use the table's files, and the places that could not be read. It
// searches the run's targets, the table's lakehouse, its parent folder and the given subfolders. Results are cached in
// the Directory.
func (t Table) Neighbours(ctx context.Context, nested ...string) []delta.Neighbour {
	n := &cmp.Or(t.directory, &Directory{}).neighbourhood
	found := slices.Clone(n.amongTargets(ctx, t.Cache))
	places := searchPlaces(t.Store, t.Root)
	realLog := t.realLog()
	if realRoot, err := local.Name(realLog); realLog != "" && err == nil && realRoot != t.Root {
		places = append(places, searchPlaces(t.Store, realRoot)...)
	}
	for _, folder := range nested {
		places = append(places, place{Table: t.child(folder, folder)})
	}
	for _, where := range places {
		more, _ := n.searches.get(strconv.Itoa(where.depth)+where.Location, func() ([]delta.Neighbour, error) {
			return n.search(ctx, []place{where}, t.Cache), nil
		})
		found = append(found, more...)
	}
	found = slices.DeleteFunc(found, func(other delta.Neighbour) bool {
		if other.Location == t.Location {
			return true
		}
		return realLog != "" && filepath.IsAbs(other.Location) && at(t.Store, other.Location, "").realLog() == realLog
	})
	slices.SortStableFunc(found, func(a, b delta.Neighbour) int { return strings.Compare(a.Location, b.Location) })
	return slices.CompactFunc(found, func(a, b delta.Neighbour) bool { return a.Location == b.Location && a.OutOfSight == b.OutOfSight })
}

func (n *neighbourhood) amongTargets(ctx context.Context, cache *delta.CommitCache) []delta.Neighbour {
	n.mu.Lock()
	targets := n.targets
	n.mu.Unlock()
	found, _ := n.searches.get("targets "+strconv.Itoa(len(targets)), func() ([]delta.Neighbour, error) {
		places := make([]place, len(targets))
		for i, table := range targets {
			places[i] = place{Table: table, linked: table.home != nil && table.home.shortcut}
			if table.Err != nil { // It is a folder that discovery could not search.
				places[i].depth = maxTableDepth
			}
		}
		return n.search(ctx, places, cache), nil
	})
	return found
}

// searchPlaces returns the folder that holds a table, and the Tables and Files of its lakehouse, if it is in one.
func searchPlaces(store storage.Store, root string) []place {
	parent := path.Dir(root)
	if parent == root {
		return nil
	}
	beside := place{Table: at(store, parent, ""), depth: 1}
	for folder, depth := parent, 1; folder != path.Dir(folder); folder, depth = path.Dir(folder), depth+1 {
		name := path.Base(folder)
		if !strings.EqualFold(name, tablesFolder) && name != filesFolder {
			continue
		}
		places := []place{{Table: at(store, folder, ""), depth: maxTableDepth}}
		other := filesFolder
		if name == filesFolder {
			other = tablesFolder
		}
		places = append(places, place{Table: at(store, path.Join(path.Dir(folder), other), ""), depth: maxTableDepth})
		if depth > maxTableDepth {
			places = append(places, beside)
		}
		return places
	}
	return []place{beside}
}

// search returns the neighbours at or under the given places, searching breadth first.
func (n *neighbourhood) search(ctx context.Context, level []place, cache *delta.CommitCache) (found []delta.Neighbour) {
	for len(level) > 0 {
		var next []place
		var mu sync.Mutex
		var group bug.Group
		group.SetLimit(neighbourReaders)
		for _, where := range level {
			where.Cache = cache
			group.Go(func() error {
				borrowed, below, err := n.examine(ctx, where)
				neighbour, matters := where.asNeighbour(ctx, borrowed, err)
				mu.Lock()
				defer mu.Unlock()
				next = append(next, below...)
				if matters {
					found = append(found, neighbour)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			found = append(found, delta.Neighbour{Location: level[0].Location, Err: err})
		}
		level = next
	}
	return found
}

// examine returns the files that a table borrows from others or, for a plain folder, its subfolders. A panic is
// returned as an error.
func (n *neighbourhood) examine(ctx context.Context, where place) (borrowed *delta.PathSet, below []place, err error) {
	defer bug.Catch(&err)
	borrowed, err = n.borrowed.get(where.Location, func() (*delta.PathSet, error) {
		return where.BorrowedFiles(ctx, policy.SafeRetention)
	})
	if !errors.Is(err, delta.ErrNotATable) {
		return borrowed, nil, err
	}
	if where.depth == 0 {
		return nil, nil, nil
	}
	inLakehouse := where.inLakehouse || strings.EqualFold(path.Base(where.Root), tablesFolder)
	for entry, err := range where.Store.List(ctx, where.Root, storage.ListOptions{NamesOnly: true}) {
		if err != nil {
			return nil, below, err
		}
		if entry.Kind != storage.KindFile && !strings.HasPrefix(entry.Name, ".") {
			child := at(where.Store, path.Join(where.Root, entry.Name), entry.Name)
			below = append(below, place{child, where.depth - 1, inLakehouse, where.linked || entry.Kind == storage.KindLink})
		}
	}
	return nil, below, nil
}

// asNeighbour converts the result of examine to a Neighbour. It returns false if the place is irrelevant to a vacuum.
func (p place) asNeighbour(ctx context.Context, borrowed *delta.PathSet, err error) (delta.Neighbour, bool) {
	if err == nil && (borrowed == nil || borrowed.IsEmpty()) {
		return delta.Neighbour{}, false
	}
	found := delta.Neighbour{Location: p.Location, Borrowed: borrowed, Err: err}
	if err == nil {
		return found, true
	}
	found.Borrowed = nil
	if p.showsLog(ctx) {
		return found, true
	}
	found.OutOfSight = p.linked || !p.inLakehouse && errors.Is(err, fs.ErrPermission)
	return found, !errors.Is(err, fs.ErrNotExist)
}

// showsLog reports whether the folder's listing has a _delta_log, even if the log itself is unreadable.
func (p place) showsLog(ctx context.Context) bool {
	for entry, err := range p.Store.List(ctx, p.Root, storage.ListOptions{NamesOnly: true}) {
		if err != nil || entry.Name == logFolder {
			return err == nil
		}
	}
	return false
}

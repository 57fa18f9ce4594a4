// Package target leads from what the user typed to the tables there, and says whether they may be written.
package target

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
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

// Options say how stores are opened.
type Options struct {
	// ReadOnly makes the store refuse every write.
	ReadOnly bool
}

// urlPattern wants two letters, since C://data is a path.
var urlPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://|^(?i:file):/`)

// One gives the table at a location, without reading anything.
func (o Options) One(location string) (Table, error) {
	store := local.New()
	root, err := localName(store, location)
	if err != nil {
		return Table{}, err
	}
	if o.ReadOnly {
		store = storage.ReadOnly(store)
	}
	if path.Base(root) == logFolder {
		root = path.Dir(root)
	}
	return at(store, root, path.Base(root)), nil
}

func at(store storage.Store, root, name string) Table {
	return Table{Table: delta.Table{Store: store, Root: root}, Name: name, Location: store.Location(root)}
}

func localName(store storage.Store, location string) (string, error) {
	scheme := urlPattern.FindStringSubmatch(location)
	switch {
	case location == "": // An unset shell variable must not stand for the current folder.
		return "", errors.New("the path is empty")
	case scheme == nil:
		return local.Name(location)
	case scheme[1] != "" && !strings.EqualFold(scheme[1], "file"):
		return "", refusal.New("%s:// is not supported: only local paths are", scheme[1])
	}
	if uri, err := url.Parse(location); err == nil && !strings.ContainsAny(location, "?#") {
		if name, ok := store.Resolve(uri); ok {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s is not a local file URL: give the plain path", redact(location))
}

// redact drops the parts of a URL that can hold a password or a signature.
func redact(location string) string {
	if !urlPattern.MatchString(location) {
		return location
	}
	location, _, _ = strings.Cut(location, "?")
	return passwordPattern.ReplaceAllString(location, "://$1@")
}

var passwordPattern = regexp.MustCompile(`://([^/:@]*):.*@`)

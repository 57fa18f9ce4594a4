// Package symlink reads and updates a table's symlink manifests: the lists of data files, one for each partition, by
// which Athena, Presto, Redshift Spectrum and Snowflake read it.
package symlink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/storage"
)

// Folder, in the table's folder, holds the manifests.
const Folder = "_symlink_format_manifest"

// NamedFiles returns the files that a table's manifests name.
func NamedFiles(ctx context.Context, table delta.Table) (*delta.PathSet, error) {
	named := &delta.PathSet{}
	return named, readAll(ctx, table, func(_ string, lines []string) {
		for _, line := range lines {
			named.Add(line)
		}
	})
}

// readAll visits the manifests, one at a time, each with its name in the store.
func readAll(ctx context.Context, table delta.Table, visit func(name string, lines []string)) error {
	var mu sync.Mutex
	for level := []string{path.Join(table.Root, Folder)}; len(level) > 0; {
		var next []string
		group, ctx := bug.WithContext(ctx)
		group.SetLimit(table.Parallelism())
		for _, folder := range level {
			group.Go(func() error {
				manifests, folders, err := readFolder(ctx, table.Store, folder)
				mu.Lock()
				defer mu.Unlock()
				next = append(next, folders...)
				for name, lines := range manifests {
					visit(name, lines)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("read the symlink manifests: %w", err)
		}
		level = next
	}
	return nil
}

// readFolder returns the manifests and the subfolders of a folder. A missing file or folder is not an error, because
// Spark deletes the folder of a partition that has become empty.
func readFolder(ctx context.Context, store storage.Store, folder string) (manifests map[string][]string, folders []string, err error) {
	manifests = map[string][]string{}
	for entry, err := range store.List(ctx, folder, storage.ListOptions{NamesOnly: true}) {
		var content []byte
		switch name := path.Join(folder, entry.Name); {
		case err != nil:
		case entry.Kind == storage.KindFolder:
			folders = append(folders, name)
		case !strings.HasPrefix(entry.Name, "."):
			content, err = store.Read(ctx, name, nil)
			manifests[name] = strings.FieldsFunc(string(content), func(char rune) bool { return char == '\n' || char == '\r' })
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
	return manifests, folders, nil
}

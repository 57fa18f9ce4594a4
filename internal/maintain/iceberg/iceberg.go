// Package iceberg finds out which of a table's files are also those of an Iceberg table in the same folder, as after
// a conversion by XTable.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

const (
	// Folder, in the table's folder, holds Iceberg's metadata.
	Folder = "metadata"
	// conversionLog marks the virtual metadata that OneLake derives from the Delta log, and keeps up to date itself.
	conversionLog = "latest_conversion_log.txt"
)

// Files is the set of files that Iceberg's metadata references. The zero value is empty.
type Files struct {
	named delta.PathSet
	// Doubt, if not nil, is why the set is unknown. Every file must then be assumed to be in it.
	Doubt error
}

// IsEmpty reports whether the metadata certainly references no file.
func (f *Files) IsEmpty() bool { return f.Doubt == nil && f.named.IsEmpty() }

// Holds reports whether the metadata may reference a file, given by its path relative to the table's folder.
func (f *Files) Holds(table delta.Table, relative string) bool {
	return f.Doubt != nil || f.named.Holds(table, relative)
}

// NamedFiles returns the files in all of a table's Iceberg manifests, and so those of every snapshot that has not expired.
func NamedFiles(ctx context.Context, table delta.Table) (*Files, error) {
	folder := path.Join(table.Root, Folder)
	files := &Files{}
	var names []string
	for entry, err := range table.Store.List(ctx, folder, storage.ListOptions{NamesOnly: true}) {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return files, nil
		}
		if err != nil {
			return nil, fmt.Errorf("look for Iceberg metadata: %w", err)
		}
		if !strings.HasPrefix(entry.Name, ".") {
			names = append(names, entry.Name)
		}
	}
	if slices.Contains(names, conversionLog) || !slices.ContainsFunc(names, isTableMetadata) {
		return files, nil
	}
	if err := files.read(ctx, table, names); err != nil {
		return nil, fmt.Errorf("read the Iceberg metadata: %w", err)
	}
	if files.IsEmpty() {
		files.Doubt = errors.New("its manifests are not in the folder")
	}
	return files, nil
}

func isTableMetadata(name string) bool {
	return strings.HasSuffix(name, ".metadata.json") || strings.HasSuffix(name, ".metadata.json.gz")
}

func (f *Files) read(ctx context.Context, table delta.Table, names []string) error {
	var mu sync.Mutex
	group, ctx := bug.WithContext(ctx)
	group.SetLimit(table.Parallelism())
	for _, name := range names {
		if !strings.HasSuffix(name, ".avro") {
			continue
		}
		group.Go(func() error {
			content, err := table.Store.Read(ctx, path.Join(table.Root, Folder, name), nil)
			if errors.Is(err, fs.ErrNotExist) { // Its snapshot has just expired.
				return nil
			}
			if err != nil {
				return err
			}
			paths, err := stringsOfField(content, "file_path")
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				f.Doubt = fmt.Errorf("%s cannot be read: %w", name, err)
			}
			for _, named := range paths {
				f.named.Add(named)
			}
			return nil
		})
	}
	return group.Wait()
}

// CheckRewrite returns a refusal if the table's Iceberg metadata references a live file. A rewrite would leave that
// metadata stale, and if the table is written as Iceberg, the next conversion would add the replaced rows again.
// UniForm is left to the feature gate, since Spark updates that metadata itself.
func CheckRewrite(ctx context.Context, snapshot *delta.Snapshot) error {
	const cannot = "cannot rewrite this table: the Iceberg metadata in its folder " + Folder
	if strings.Contains(snapshot.Metadata.Configuration["delta.universalFormat.enabledFormats"], "iceberg") {
		return nil
	}
	files, err := NamedFiles(ctx, snapshot.Table)
	if err != nil || files.IsEmpty() {
		return err
	}
	if files.Doubt != nil {
		return refusal.New("%s may name its files, and %v", cannot, files.Doubt)
	}
	return snapshot.Files(ctx, delta.WithPath, func(file *delta.Add) error {
		name, err := snapshot.Table.FileName(file.Path)
		if err != nil {
			name = path.Base(file.Path)
		}
		if !files.Holds(snapshot.Table, strings.TrimPrefix(name, path.Clean(snapshot.Table.Root))) {
			return nil
		}
		return refusal.New("%s names its files, and would go stale: compact it with the engine that writes it and convert it again, "+
			"or delete that folder if nothing reads it", cannot)
	})
}

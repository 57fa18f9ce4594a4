// Package local implements storage.Store for the local file system.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"sync"
	"time"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/storage"
)

type store struct {
	mu sync.Mutex
	// newFolders holds the folders that this store created and whose directory entries are not yet synced.
	newFolders map[string]bool
	// models holds the model for new files in each folder that has been written to.
	models map[string]*model
	// folderModels holds the models that Imitate has set for folders that are yet to be made.
	folderModels map[string]*model
	// now is this machine's clock. clockLag is the furthest that a new file's time has been behind it.
	now      func() time.Time
	clockLag time.Duration
}

// New returns the store. Its names are absolute paths with forward slashes.
func New() storage.Store {
	return &store{newFolders: map[string]bool{}, models: map[string]*model{}, folderModels: map[string]*model{}, now: systemTime}
}

func (*store) Remote() bool { return false }

func (*store) Read(ctx context.Context, name string, buf []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return readFile(osPathOf(name), buf)
}

func checkFits(osPath string, size int64) error {
	if !memory.Fits(size, memory.Whole) {
		return memory.Refuse("reading "+osPath, size, memory.Whole)
	}
	return nil
}

type file struct {
	*os.File
	size int64
}

func (f file) Size() int64 { return f.size }

func (*store) Open(ctx context.Context, name string) (storage.File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	opened, err := os.OpenFile(osPathOf(name), openToRead, 0)
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return file{opened, info.Size()}, nil
}

const listBatch = 1024

func (*store) List(ctx context.Context, folder string, options storage.ListOptions) iter.Seq2[storage.Entry, error] {
	return func(yield func(storage.Entry, error) bool) {
		if err := list(ctx, osPathOf(folder), options, yield); err != nil {
			yield(storage.Entry{}, err)
		}
	}
}

func list(ctx context.Context, folder string, options storage.ListOptions, yield func(storage.Entry, error) bool) error {
	opened, err := os.OpenFile(folder, openToRead, 0)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	for ctx.Err() == nil {
		batch, err := opened.ReadDir(listBatch)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		for _, found := range batch {
			if found.Name() <= options.After {
				continue
			}
			entry, err := describe(found, options.NamesOnly)
			if errors.Is(err, fs.ErrNotExist) { // deleted while we were listing
				continue
			}
			if err != nil || !yield(entry, nil) {
				return err
			}
		}
	}
	return ctx.Err()
}

func describe(found fs.DirEntry, namesOnly bool) (storage.Entry, error) {
	entry := storage.Entry{Name: found.Name()}
	switch {
	case found.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // Windows reports a junction as irregular
		entry.Kind = storage.KindLink
	case found.IsDir():
		entry.Kind = storage.KindFolder
	}
	if namesOnly {
		return entry, nil
	}
	info, err := found.Info()
	if err != nil {
		return entry, err
	}
	entry.Size = info.Size()
	entry.Modified = info.ModTime()
	return entry, nil
}

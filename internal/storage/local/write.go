package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

// fabricMount is where a Fabric notebook mounts its lakehouse. The mount caches, so a commit through it is not atomic.
var fabricMount = "/lakehouse/"

// writablePath returns the operating system path for a name, or a refusal if it is under fabricMount.
func writablePath(ctx context.Context, name string) (string, error) {
	osPath := filepath.Clean(osPathOf(name))
	if strings.HasPrefix(osPath, fabricMount) {
		return "", refusal.New("%s is under Fabric's %s mount, where commits are not atomic: use the table's abfss:// URL",
			name, fabricMount)
	}
	return osPath, ctx.Err()
}

func (s *store) Create(ctx context.Context, name string) (storage.Upload, error) {
	osPath, err := writablePath(ctx, name)
	if err != nil {
		return nil, err
	}
	created, err := s.create(osPath)
	if err != nil {
		return nil, err
	}
	return &upload{File: created, store: s}, nil
}

// create creates a file and any missing parent folders, with the same access as their neighbours in the table,
// regardless of the umask. It holds the lock so that a half-created entry is never used as a model.
func (s *store) create(osPath string) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder := filepath.Dir(osPath)
	if err := s.makeFolders(folder); err != nil {
		return nil, err
	}
	if copiesAccess && s.models[folder] == nil {
		s.models[folder] = modelForFile(folder)
	}
	before := s.now()
	file, err := createLike(osPath, s.models[folder])
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil {
		s.clockLag = max(s.clockLag, before.Sub(info.ModTime()))
	}
	return file, nil
}

func (s *store) makeFolders(folder string) error {
	_, err := os.Stat(folder)
	parent := filepath.Dir(folder)
	if !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := s.makeFolders(parent); err != nil {
		return err
	}
	like := s.folderModels[folder]
	if copiesAccess && like == nil {
		like = modelForFolder(parent)
	}
	s.newFolders[folder] = true
	err = makeFolderLike(folder, like)
	if errors.Is(err, fs.ErrExist) { // Another writer has just made it.
		return nil
	}
	return err
}

// syncEntry makes a file's directory entry durable, along with those of any folders that were created to hold it.
func (s *store) syncEntry(osPath string) error {
	folder := filepath.Dir(osPath)
	if err := syncFolder(folder); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if s.newFolders[folder] {
			if err := syncFolder(filepath.Dir(folder)); err != nil {
				return err
			}
			delete(s.newFolders, folder)
		}
	}
	return nil
}

func closeDurably(file *os.File) error { return errors.Join(file.Sync(), file.Close()) }

type upload struct {
	*os.File
	store *store
}

// Finish has nothing to do: written bytes can be read at once, and Sync still needs the file open.
func (*upload) Finish() error { return nil }

func (u *upload) Sync() error {
	if err := closeDurably(u.File); err != nil {
		return err
	}
	return u.store.syncEntry(u.Name())
}

func (u *upload) Abort() error {
	_ = u.Close() // it is closed already after Sync
	return removeIfPresent(u.Name())
}

func (*store) Delete(ctx context.Context, name string) error {
	osPath, err := writablePath(ctx, name)
	if err != nil {
		return err
	}
	if err := os.Remove(osPath); err != nil {
		return err
	}
	return removeChecksum(osPath)
}

// removeChecksum deletes the .crc file that Hadoop keeps next to a file, since a stale one makes Spark retry its reads.
func removeChecksum(osPath string) error { return removeIfPresent(sibling(osPath, ".crc")) }

// sibling returns the path of a hidden file next to osPath.
func sibling(osPath, suffix string) string {
	folder, base := filepath.Split(osPath)
	return folder + "." + base + suffix
}

func removeIfPresent(osPath string) error {
	if err := removeFile(osPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

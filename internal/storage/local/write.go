package local

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

// fabricMount is where a Fabric notebook sees its lakehouse. The mount caches, so a commit through it is not atomic.
var fabricMount = "/lakehouse/"

// writablePath gives the operating system's path for a name that may be changed.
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

func (s *store) create(osPath string) (*os.File, error) {
	if err := s.makeFolders(filepath.Dir(osPath)); err != nil {
		return nil, err
	}
	return os.OpenFile(osPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (s *store) makeFolders(folder string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for missing := folder; missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		if _, err := os.Stat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		s.newFolders[missing] = true
	}
	return os.MkdirAll(folder, 0o777)
}

// syncEntry makes a file's name durable, with those of the folders that were made to hold it.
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

type upload struct {
	*os.File
	store *store
}

// Finish has nothing to do: written bytes can be read at once, and Sync still needs the file open.
func (*upload) Finish() error { return nil }

func (u *upload) Sync() error {
	if err := errors.Join(u.File.Sync(), u.Close()); err != nil {
		return err
	}
	return u.store.syncEntry(u.Name())
}

func (u *upload) Abort() error {
	_ = u.Close() // it is closed already after Sync
	return removeIfPresent(u.Name())
}

// stage writes content durably under a hidden name beside its destination.
func (s *store) stage(osPath string, content io.Reader) (string, error) {
	staged, err := s.create(sibling(osPath, "."+rand.Text()+".tmp"))
	if err != nil {
		return "", err
	}
	if _, err = io.Copy(staged, content); err == nil {
		err = staged.Sync()
	}
	if err = errors.Join(err, staged.Close()); err != nil {
		return "", errors.Join(err, os.Remove(staged.Name()))
	}
	return staged.Name(), nil
}

func (s *store) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (storage.Outcome, error) {
	osPath, err := writablePath(ctx, name)
	if folder, unresolved := filepath.EvalSymlinks(filepath.Dir(osPath)); err == nil && unresolved == nil {
		_, err = writablePath(ctx, filepath.Join(folder, filepath.Base(osPath))) // A link may lead into the mount.
	}
	if err != nil {
		return storage.Absent, err
	}
	staged, err := s.stage(osPath, content)
	if err != nil {
		return storage.Absent, err
	}
	err = os.Link(staged, osPath)
	_ = os.Remove(staged) // a leftover is hidden and harmless
	switch {
	case errors.Is(err, fs.ErrExist):
		return storage.Exists, nil
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errNoHardLinks):
		return storage.Absent, refusal.New("the file system of %s has no hard links, which an atomic commit needs",
			filepath.Dir(osPath))
	case err == nil:
		err = s.syncEntry(osPath)
	}
	if err != nil { // a network file system can fail a link that it made
		return storage.Unknown, err
	}
	return storage.Created, nil
}

func (s *store) Replace(ctx context.Context, name string, content []byte) error {
	osPath, err := writablePath(ctx, name)
	if err != nil {
		return err
	}
	staged, err := s.stage(osPath, bytes.NewReader(content))
	if err != nil {
		return err
	}
	if err = removeChecksum(osPath); err == nil {
		err = os.Rename(staged, osPath)
	}
	if err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return s.syncEntry(osPath)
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

// removeChecksum drops the checksum that Hadoop keeps beside a file, since a stale one makes Spark retry its reads.
func removeChecksum(osPath string) error { return removeIfPresent(sibling(osPath, ".crc")) }

// sibling names a hidden file beside another.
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

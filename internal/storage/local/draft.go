package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

// draft is a file that is written under a hidden name next to its destination.
type draft struct {
	store       *store
	file        *os.File
	destination string
	size        int64
}

func (s *store) Draft(ctx context.Context, name string) (storage.Draft, error) {
	osPath, err := writablePath(ctx, name)
	if folder, unresolved := filepath.EvalSymlinks(filepath.Dir(osPath)); err == nil && unresolved == nil {
		_, err = writablePath(ctx, filepath.Join(folder, filepath.Base(osPath))) // A link may lead into the mount.
	}
	if err != nil {
		return nil, err
	}
	return s.draftOf(osPath)
}

func (s *store) draftOf(osPath string) (*draft, error) {
	file, err := s.create(sibling(osPath, "."+rand.Text()+".tmp"))
	return &draft{store: s, file: file, destination: osPath}, err
}

func (d *draft) Write(data []byte) (int, error) {
	written, err := d.file.Write(data)
	d.size += int64(written)
	return written, err
}

func (d *draft) ReadAt(buf []byte, offset int64) (int, error) { return d.file.ReadAt(buf, offset) }

func (d *draft) Size() int64 { return d.size }

func (d *draft) Release() {
	_ = d.file.Close()           // it is closed already after Publish
	_ = os.Remove(d.file.Name()) // a leftover is hidden and harmless
}

func (d *draft) Publish(ctx context.Context) (storage.Outcome, error) {
	if err := errors.Join(ctx.Err(), closeDurably(d.file)); err != nil {
		return storage.Absent, err
	}
	err := os.Link(d.file.Name(), d.destination)
	d.Release()
	switch {
	case errors.Is(err, fs.ErrExist):
		return storage.Exists, nil
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errNoHardLinks):
		return storage.Absent, refusal.New("the file system of %s has no hard links, which an atomic commit needs",
			filepath.Dir(d.destination))
	case err == nil:
		err = d.store.syncEntry(d.destination)
	}
	if err != nil { // A network file system can report an error for a link that it did create.
		return storage.Unknown, err
	}
	return storage.Created, nil
}

func (s *store) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (storage.Outcome, error) {
	staged, err := s.Draft(ctx, name)
	if err != nil {
		return storage.Absent, err
	}
	defer staged.Release()
	if _, err := io.Copy(staged, content); err != nil {
		return storage.Absent, err
	}
	return staged.Publish(ctx)
}

func (s *store) Replace(ctx context.Context, name string, content []byte) error {
	osPath, err := writablePath(ctx, name)
	if err != nil {
		return err
	}
	staged, err := s.draftOf(osPath)
	if err != nil {
		return err
	}
	defer staged.Release()
	_, err = staged.Write(content)
	if err = errors.Join(err, closeDurably(staged.file)); err == nil {
		err = removeChecksum(osPath)
	}
	if err == nil {
		err = os.Rename(staged.file.Name(), osPath)
	}
	if err != nil {
		return err
	}
	return s.syncEntry(osPath)
}

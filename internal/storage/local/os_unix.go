//go:build unix

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// errNoHardLinks is how FAT and some mounts answer link(2).
const errNoHardLinks = syscall.EPERM

// openToRead does not wait for a writer if a pipe stands in a file's place. The pipe then reads as empty.
const openToRead = syscall.O_RDONLY | syscall.O_NONBLOCK

// readFile takes four system calls. An os.File takes twice as many, which shows over thousands of tiny files.
func readFile(osPath string, buf []byte) ([]byte, error) {
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(osPath, openToRead|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: osPath, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()
	var stat syscall.Stat_t
	if _, err := uninterrupted(func() (int, error) { return 0, syscall.Fstat(fd, &stat) }); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: osPath, Err: err}
	}
	if err := checkFits(osPath, stat.Size); err != nil {
		return nil, err
	}
	size := int(stat.Size)
	if buf = buf[:0]; cap(buf) < size {
		buf = make([]byte, 0, size) // slices.Grow would clear it first, while the collector waits.
	}
	for len(buf) < size {
		n, err := uninterrupted(func() (int, error) { return syscall.Read(fd, buf[len(buf):size]) })
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: osPath, Err: err}
		}
		if n == 0 {
			break
		}
		buf = buf[:len(buf)+n]
	}
	return buf, nil
}

// removeFile takes one system call. After a failure os.Remove also tries the name as a folder.
func removeFile(osPath string) error {
	if _, err := uninterrupted(func() (int, error) { return 0, syscall.Unlink(osPath) }); err != nil {
		return &fs.PathError{Op: "remove", Path: osPath, Err: err}
	}
	return nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != syscall.EINTR {
			return n, err
		}
	}
}

func syncFolder(folder string) error {
	opened, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(opened.Sync(), opened.Close())
}

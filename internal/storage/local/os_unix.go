//go:build unix

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// errNoHardLinks is the error from link(2) on FAT and some mounts.
const errNoHardLinks = syscall.EPERM

// openToRead holds the flags for reading. O_NONBLOCK avoids hanging if the path is a named pipe, which then reads as
// empty.
const openToRead = syscall.O_RDONLY | syscall.O_NONBLOCK

// readFile returns a file's contents, in buf if it is large enough. It makes four system calls where os.File makes
// twice as many, which matters for thousands of tiny files.
func readFile(osPath string, buf []byte) ([]byte, error) {
	fd, err := ignoringEINTR(func() (int, error) { return syscall.Open(osPath, openToRead|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: osPath, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()
	var stat syscall.Stat_t
	if _, err := ignoringEINTR(func() (int, error) { return 0, syscall.Fstat(fd, &stat) }); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: osPath, Err: err}
	}
	if err := checkFits(osPath, stat.Size); err != nil {
		return nil, err
	}
	size := int(stat.Size)
	buf = buf[:0]
	if cap(buf) < size {
		buf = make([]byte, 0, size) // slices.Grow would clear the memory first, which delays the garbage collector.
	}
	for len(buf) < size {
		n, err := ignoringEINTR(func() (int, error) { return syscall.Read(fd, buf[len(buf):size]) })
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

// removeFile deletes a file with one system call. os.Remove would retry a failure with rmdir.
func removeFile(osPath string) error {
	if _, err := ignoringEINTR(func() (int, error) { return 0, syscall.Unlink(osPath) }); err != nil {
		return &fs.PathError{Op: "remove", Path: osPath, Err: err}
	}
	return nil
}

func ignoringEINTR(call func() (int, error)) (int, error) {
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

package local

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
)

// errNoHardLinks is ERROR_INVALID_FUNCTION, the error from CreateHardLink on FAT.
const errNoHardLinks = syscall.Errno(1)

const openToRead = os.O_RDONLY

func readFile(osPath string, buf []byte) ([]byte, error) {
	opened, err := os.Open(osPath)
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err == nil {
		err = checkFits(osPath, info.Size())
	}
	content := bytes.NewBuffer(buf[:0])
	if err == nil {
		_, err = content.ReadFrom(io.LimitReader(opened, info.Size()))
	}
	return content.Bytes(), errors.Join(err, opened.Close())
}

func removeFile(osPath string) error { return os.Remove(osPath) }

// syncFolder has nothing to do: Windows cannot flush a folder, and NTFS journals its entries.
func syncFolder(string) error { return nil }

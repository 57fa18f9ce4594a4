//go:build unix

package memory

import "golang.org/x/sys/unix"

// FreeDisk returns the bytes available to this user on the disk that holds folder.
func FreeDisk(folder string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

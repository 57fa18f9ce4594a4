//go:build unix

package memory

import "golang.org/x/sys/unix"

// FreeDisk gives the bytes that this user may still write to the disk of a folder.
func FreeDisk(folder string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

package memory

import "golang.org/x/sys/windows"

// FreeDisk returns the bytes available to this user on the disk that holds folder.
func FreeDisk(folder string) (int64, error) {
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), err
}

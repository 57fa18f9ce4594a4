package local

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"
)

// An ACL is stored in an extended attribute, as a version and then the entries.
const (
	aclAttribute   = "system.posix_acl_access"
	aclVersion     = 2
	aclHeaderBytes = 4
	aclEntryBytes  = 8
)

// readACL returns nil if the file has no ACL, or the file system has none.
func readACL(osPath string) accessList {
	size, err := unix.Getxattr(osPath, aclAttribute, nil)
	if err != nil {
		return nil
	}
	stored := make([]byte, size)
	size, err = unix.Getxattr(osPath, aclAttribute, stored)
	if err != nil || size <= aclHeaderBytes {
		return nil
	}
	list := make(accessList, (size-aclHeaderBytes)/aclEntryBytes)
	if _, err := binary.Decode(stored[aclHeaderBytes:size], binary.LittleEndian, list); err != nil {
		return nil
	}
	return list
}

func writeACL(file *os.File, list accessList) error {
	stored, err := binary.Append(binary.LittleEndian.AppendUint32(nil, aclVersion), binary.LittleEndian, list)
	if err != nil {
		return err
	}
	return os.NewSyscallError("set the ACL of "+file.Name(), unix.Fsetxattr(int(file.Fd()), aclAttribute, stored, 0))
}

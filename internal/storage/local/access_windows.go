package local

import (
	"io/fs"
	"os"
)

const openOwnFolder = os.O_RDONLY

// copiesAccess is false, since a new file inherits its folder's ACL.
const copiesAccess = false

type accessList []byte

func readACL(string) accessList { return nil }

func accessOf(fs.FileInfo) access { return access{} }

func (*model) applyTo(*os.File) error { return nil }

// AreDistinct reports whether two files are certainly not the same. On Windows it is always false, because a mapped
// drive can give one file two identities.
func AreDistinct(_, _ fs.FileInfo) bool { return false }

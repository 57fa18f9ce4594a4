//go:build unix && !linux

package local

import (
	"errors"
	"os"
)

// readACL returns nil: these systems pass a folder's ACL on to new files by themselves.
func readACL(string) accessList { return nil }

func writeACL(*os.File, accessList) error { return errors.ErrUnsupported }

//go:build unix

package local

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/laketune/laketune/internal/refusal"
)

// openOwnFolder holds the flags for opening a new folder without following a link that someone has put in its place.
const openOwnFolder = syscall.O_RDONLY | syscall.O_DIRECTORY | syscall.O_NOFOLLOW

// copiesAccess is true because on Unix a new file gets its creator's owner and umask unless they are set explicitly.
const copiesAccess = true

func accessOf(info fs.FileInfo) access {
	stat := info.Sys().(*syscall.Stat_t)
	mode := info.Mode().Perm()
	if info.IsDir() {
		mode |= info.Mode() & (fs.ModeSetgid | fs.ModeSticky)
	}
	return access{int(stat.Uid), int(stat.Gid), mode}
}

// applyTo sets the model's owner, group, mode and ACL on a new file or folder. If this account may not change the owner
// or the group, it grants them access through an ACL instead.
func (m *model) applyTo(file *os.File) error {
	wanted := accessOf(m.info)
	got, err := takeOwnership(file, wanted)
	if err != nil {
		return err
	}
	mode := wanted.mode | got.mode&fs.ModeSetgid
	if got.group != wanted.group { // A different group gets no more access than everyone else.
		mode &^= 0o070 &^ (mode & 0o007 << 3)
	}
	if got.mode != mode {
		if err := file.Chmod(mode); err != nil {
			return err
		}
	}
	if m.acl == nil && m.modeSuffices(got) {
		return nil
	}
	err = writeACL(file, m.acl.movedTo(wanted, got))
	if err != nil && !m.modeSuffices(got) {
		return refusal.New("%s would be closed to those who use the table, since this account cannot give it to user %d and group %d, "+
			"nor set an ACL (%v): run as the table's owner", file.Name(), wanted.user, wanted.group, err)
	}
	return err
}

// takeOwnership sets the owner and the group as far as this account may, and returns the access that results.
func takeOwnership(file *os.File, wanted access) (access, error) {
	info, err := file.Stat()
	if err != nil {
		return access{}, err
	}
	got := accessOf(info)
	switch {
	case got.user == wanted.user && got.group == wanted.group:
	case file.Chown(wanted.user, wanted.group) == nil:
		got.user = wanted.user
		got.group = wanted.group
	case file.Chown(-1, wanted.group) == nil:
		got.group = wanted.group
	}
	return got, nil
}

// modeSuffices reports whether the mode alone lets the model's owner and group use a new entry that belongs to someone
// else. It assumes that the owner is in the model's group.
func (m *model) modeSuffices(got access) bool {
	wanted := accessOf(m.info)
	used := fs.FileMode(0o4) // No writer changes a file once it is written.
	if m.info.IsDir() {
		used = 0o7
	}
	owner := wanted.mode >> 6 & used
	group := wanted.mode >> 3 & used
	others := wanted.mode & used
	if got.group != wanted.group {
		if group&^others != 0 {
			return false
		}
		group = others
	}
	return got.user == wanted.user || wanted.user == superuser || owner&^group == 0
}

// AreDistinct reports whether two files are certainly not the same. Files on different devices may be one file
// under two mounts.
func AreDistinct(a, b fs.FileInfo) bool {
	first := a.Sys().(*syscall.Stat_t)
	second := b.Sys().(*syscall.Stat_t)
	return first.Dev == second.Dev && first.Ino != second.Ino
}

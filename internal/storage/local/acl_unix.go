//go:build unix

package local

import (
	"cmp"
	"slices"
)

// aclEntry is one line of a POSIX access ACL, in the layout in which Linux stores it.
type aclEntry struct {
	Tag, Permissions uint16
	ID               uint32
}

// The tags of entries, in the order in which they are stored.
const (
	aclOwner = 1 << iota
	aclNamedUser
	aclGroup
	aclNamedGroup
	aclMask
	aclOthers
)

// aclNoID is the ID of an entry that refers to no particular user or group.
const aclNoID = ^uint32(0)

// accessList is a POSIX access ACL. It is nil for a file that has only its mode.
type accessList []aclEntry

// movedTo returns an ACL for a file with the owner and group in to. It grants the same access as l does on a file with
// the owner, group and mode in from.
func (l accessList) movedTo(from, to access) accessList {
	if l != nil && from.user == to.user && from.group == to.group {
		return l
	}
	owner := uint16(from.mode >> 6 & 7)
	mask := uint16(from.mode >> 3 & 7)
	others := uint16(from.mode & 7)
	group := mask
	moved := accessList{{aclOwner, owner, aclNoID}, {aclOthers, others, aclNoID}}
	for _, entry := range l {
		entry.Permissions &= mask
		switch {
		case entry.Tag == aclGroup:
			group = entry.Permissions
		case entry.Tag == aclNamedUser && int(entry.ID) != from.user, entry.Tag == aclNamedGroup && int(entry.ID) != from.group:
			moved = append(moved, entry)
		}
	}
	if to.user != from.user {
		moved = append(moved, aclEntry{aclNamedUser, owner, uint32(from.user)})
		mask |= owner
	}
	if to.group != from.group {
		moved = append(moved, aclEntry{aclNamedGroup, group, uint32(from.group)})
		group &= others
	}
	moved = append(moved, aclEntry{aclGroup, group, aclNoID}, aclEntry{aclMask, mask, aclNoID})
	slices.SortFunc(moved, func(a, b aclEntry) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.ID, b.ID)) })
	return moved
}

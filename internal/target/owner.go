package target

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/onelake"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
)

// Owner is the service or item that manages a table's files. It is empty if the user maintains the table.
type Owner string

// The owners.
const (
	Warehouse  Owner = "warehouse"
	Mirroring  Owner = "mirroring"
	Eventhouse Owner = "eventhouse"
	Shortcut   Owner = "shortcut"
	LakeView   Owner = "materialized lake view"
	// OtherItem is any other item that is not a lakehouse.
	OtherItem Owner = "item"
)

// Compacts reports whether the owner compacts its tables itself, to published targets.
func (o Owner) Compacts() bool { return o == Warehouse || o == Mirroring }

// Advice returns the remedy for a finding on a table that has this owner.
func (o Owner) Advice() string {
	switch o {
	case Warehouse:
		return "The warehouse maintains this table in the background. Load it in fewer, larger batches"
	case Mirroring:
		return "Mirroring maintains this table in the background. If this lasts, look at the mirror's replication status"
	case Shortcut:
		return "This is a shortcut, and a change here would land at its target. Maintain the table there"
	case LakeView:
		return "Fabric writes this materialized lake view when it refreshes it. Look at its definition and its refreshes"
	}
	return "Only the " + string(o) + " that holds this table may write it. Look at its settings in Fabric"
}

// itemPattern matches a Fabric item's folder in the path of a copied or mounted table.
var itemPattern = regexp.MustCompile(`(?i)[^/]\.(warehouse|mirrored[a-z]*|kqldatabase|eventhouse)/`)

func ownerOf(itemType string) Owner {
	itemType = strings.ToLower(itemType)
	switch {
	case itemType == "" || strings.EqualFold(itemType, onelake.Lakehouse):
		return ""
	case strings.HasPrefix(itemType, "warehouse"):
		return Warehouse
	case strings.HasPrefix(itemType, "mirrored"):
		return Mirroring
	case itemType == "kqldatabase" || itemType == "eventhouse":
		return Eventhouse
	}
	return OtherItem
}

// Owner returns the table's owner, or "" if the user maintains it.
func (t Table) Owner() Owner {
	switch h := t.home; {
	case h == nil:
		if item := itemPattern.FindStringSubmatch(t.Root + "\n" + t.realLog()); item != nil {
			return ownerOf(item[1])
		}
		return ""
	case h.shortcut:
		return Shortcut
	case h.view:
		return LakeView
	default:
		return ownerOf(h.item.Type)
	}
}

// realLog returns the folder that holds a local table's log, with symbolic links resolved. It returns "" for a remote
// table.
func (t Table) realLog() string {
	if t.Store == nil || t.Store.Remote() {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(t.Store.Location(t.LogName()))
	return filepath.ToSlash(filepath.Dir(resolved))
}

// CheckWritable returns a refusal if the table has an owner, or if that could not be determined.
func (t Table) CheckWritable() error {
	switch owner := t.Owner(); {
	case owner == Shortcut:
		return refusal.New("this table is behind a OneLake shortcut, and nothing is changed through one: give the URL of its target")
	case owner == LakeView:
		return refusal.New("this table is a materialized lake view, which only Fabric's refresh may write")
	case owner == OtherItem:
		return refusal.New("this table is in a %s, and in OneLake only a lakehouse's tables are written", t.home.item.Type)
	case owner != "":
		return refusal.New("Fabric's %s service maintains this table, and nothing else may write to it", owner)
	case t.home != nil && t.home.inspectErr != nil:
		return refusal.New("nothing is written, since %v", t.home.inspectErr)
	}
	return nil
}

// CheckDelegable is like CheckWritable, for a write by another engine. Such a write bypasses the table's store, so this
// also applies the store's own restrictions.
func (t Table) CheckDelegable() error {
	if err := t.CheckWritable(); err != nil {
		return err
	}
	return storage.Refusal(t.Store, t.Root)
}

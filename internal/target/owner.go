package target

import (
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/refusal"
)

// Owner is the Fabric service that maintains a table by itself. It is empty for a table that is the user's to maintain.
type Owner string

// The owners.
const (
	Warehouse Owner = "warehouse"
	Mirroring Owner = "mirroring"
)

// itemPattern finds the folder of a Fabric item above a table.
var itemPattern = regexp.MustCompile(`(?i)[^/]\.(warehouse|mirrored[a-z]*)/`)

// Owner tells who maintains the table, by the name of the item's folder.
func (t Table) Owner() Owner {
	switch item := itemPattern.FindStringSubmatch(t.Root); {
	case item == nil:
		return ""
	case strings.EqualFold(item[1], "warehouse"):
		return Warehouse
	default:
		return Mirroring
	}
}

// CheckWritable refuses a table whose log only its owner may write.
func (t Table) CheckWritable() error {
	if owner := t.Owner(); owner != "" {
		return refusal.New("Fabric's %s service maintains this table, and nothing else may write to it", owner)
	}
	return nil
}

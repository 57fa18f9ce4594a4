// Package definition spells the notebooks, the pipeline and the schedule that maintain a lakehouse inside Fabric, for
// its API and for Git. It does no I/O.
package definition

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/laketune/laketune/internal/fabric"
)

// Role is what an item is for. It is a part of the item's name.
type Role string

// The roles.
const (
	Fix      Role = "fix"
	Maintain Role = "maintain"
	Diagnose Role = "diagnose"
	Pipeline Role = "pipeline"
)

// Roles lists an item after those that it refers to.
var Roles = []Role{Fix, Maintain, Diagnose, Pipeline}

var purposes = map[Role]string{
	Fix:      "Checks the lakehouse and repairs what needs it, with no Spark.",
	Maintain: "Runs OPTIMIZE in Spark, keeping V-Order.",
	Diagnose: "Prints Spark's settings for laketune settings.",
	Pipeline: "Checks each table's health, and optimizes those with an anomaly.",
}

// Folder is where the Python notebook finds its wheel and its policy, in the lakehouse.
const Folder = "Files/laketune"

// Table is named as its lakehouse's catalog has it. Schema is empty if the lakehouse has none.
type Table struct {
	Schema, Name string
	// NeverVacuum keeps the PySpark notebook's vacuum from it.
	NeverVacuum bool
}

// Suite is what the items are made from.
type Suite struct {
	// Lakehouse has no id if the items are to be attached to it later.
	Lakehouse fabric.Lakehouse
	Tables    []Table
	// Wheel is the name of a file in Folder.
	Wheel string
	// Connection is the id of one to the SQL analytics endpoint. Without it the pipeline names the endpoint itself.
	Connection string
}

// Type is that of the role's item.
func (r Role) Type() string {
	if r == Pipeline {
		return fabric.DataPipeline
	}
	return fabric.Notebook
}

// unusual matches what the name of an item or of a folder might not hold.
var unusual = regexp.MustCompile(`[^\pL\pN_-]`)

// Name is that of the role's item. It holds the lakehouse's, since a workspace can have several.
func (s Suite) Name(role Role) string {
	return strings.TrimSuffix("laketune_"+string(role)+"_"+unusual.ReplaceAllString(s.Lakehouse.DisplayName, "_"), "_")
}

// Description is that of a deployed item, and marks it as one.
func (s Suite) Description(role Role) string {
	return purposes[role] + " laketune fabric deploy overwrites this item, and laketune fabric remove deletes it, " +
		"while this mark is here: " + s.mark(role, s.Name(role))
}

// Made reports whether an item was deployed for this lakehouse in a role. The mark covers the item's own name, so
// that a copy is the user's, and so is an item that they have renamed.
func (s Suite) Made(role Role, item fabric.Item) bool {
	return item.Type == role.Type() && strings.Contains(item.Description, s.mark(role, item.DisplayName))
}

// mark is stored in workspaces, and so can never be worked out in another way.
func (s Suite) mark(role Role, name string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(s.Lakehouse.ID) + "/" + string(role) + "/" + name))
	return fmt.Sprintf("laketune-v1-%x", sum[:8])
}

// Content is the part that defines the role's item. Only the pipeline needs to know where the Maintain notebook is.
func (s Suite) Content(role Role, maintain fabric.Item) fabric.Part {
	if role == Pipeline {
		return fabric.Part{Path: "pipeline-content.json", Payload: indented(s.pipeline(maintain))}
	}
	return fabric.Part{Path: "notebook-content.py", Payload: s.notebook(role)}
}

// object is one of JSON.
type object = map[string]any

func indented(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // It holds only what JSON can.
	return text.Bytes()
}

package definition

import (
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/laketune/laketune/internal/fabric"
)

// The files that Git keeps beside an item's content.
const (
	PlatformFile  = ".platform"
	SchedulesFile = ".schedules"
)

const gitSchemas = "https://developer.microsoft.com/json-schemas/fabric/gitIntegration/"

// GitFolder returns the name of the folder that holds the role's item in Git.
func (s Suite) GitFolder(role Role) string { return s.Name(role) + "." + role.Type() }

// logicalID returns the item's logical id. It is the same in every export, so that Fabric updates the item instead of
// replacing it.
func (s Suite) logicalID(role Role) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("laketune:"+s.GitFolder(role))).String()
}

// GitFiles returns the files of the role's item, except its schedule. The first is the PlatformFile, which identifies
// the item.
func (s Suite) GitFiles(role Role) []fabric.Part {
	platform := indented(object{
		"$schema":  gitSchemas + "platformProperties/2.0.0/schema.json",
		"metadata": object{"type": role.Type(), "displayName": s.Name(role), "description": purposes[role]},
		"config":   object{"version": "2.0", "logicalId": s.logicalID(role)},
	})
	// In Git, an item is referenced by its logical id, and the current workspace by the nil UUID.
	maintain := fabric.Item{ID: s.logicalID(Maintain), WorkspaceID: uuid.Nil.String()}
	return []fabric.Part{{Path: PlatformFile, Payload: platform}, s.Content(role, maintain)}
}

// Exported reports whether a PlatformFile belongs to the role's item.
func (s Suite) Exported(role Role, platform []byte) bool {
	return strings.Contains(string(platform), s.logicalID(role))
}

// GitSchedule returns the contents of a SchedulesFile. It returns existing unchanged if that has the same recurrence,
// whatever its start time.
func GitSchedule(timing fabric.Timing, existing []byte) []byte {
	var file struct{ Schedules []fabric.Schedule }
	if json.Unmarshal(existing, &file) == nil && len(file.Schedules) == 1 && file.Schedules[0].Configuration.Recurs(timing) {
		return existing
	}
	// Fabric's own exports have no zone on these.
	timing.Start = strings.TrimSuffix(timing.Start, "Z")
	timing.End = strings.TrimSuffix(timing.End, "Z")
	return indented(object{
		"$schema":   gitSchemas + "schedules/1.0.0/schema.json",
		"schedules": []object{{"enabled": true, "jobType": "Execute", "configuration": timing}},
	})
}

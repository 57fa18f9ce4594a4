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

// GitFolder is the one that holds the role's item.
func (s Suite) GitFolder(role Role) string { return s.Name(role) + "." + role.Type() }

// logicalID is the same in every export, so that Fabric updates an item and does not replace it.
func (s Suite) logicalID(role Role) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("laketune:"+s.GitFolder(role))).String()
}

// GitFiles gives those of the role's item, but for its schedule. The first tells whose the folder is.
func (s Suite) GitFiles(role Role) []fabric.Part {
	platform := indented(object{
		"$schema":  gitSchemas + "platformProperties/2.0.0/schema.json",
		"metadata": object{"type": role.Type(), "displayName": s.Name(role), "description": purposes[role]},
		"config":   object{"version": "2.0", "logicalId": s.logicalID(role)},
	})
	// In Git an item is named by its logical id, and its own workspace by zeros.
	maintain := fabric.Item{ID: s.logicalID(Maintain), WorkspaceID: uuid.Nil.String()}
	return []fabric.Part{{Path: PlatformFile, Payload: platform}, s.Content(role, maintain)}
}

// Exported reports whether a PlatformFile is that of the role's item.
func (s Suite) Exported(role Role, platform []byte) bool {
	return strings.Contains(string(platform), s.logicalID(role))
}

// GitSchedule spells a SchedulesFile. It keeps the existing one if that has the same times, whatever its start.
func GitSchedule(timing fabric.Timing, existing []byte) []byte {
	var file struct{ Schedules []fabric.Schedule }
	if json.Unmarshal(existing, &file) == nil && len(file.Schedules) == 1 && file.Schedules[0].Configuration.Recurs(timing) {
		return existing
	}
	// Fabric's own exports have no zone on these.
	timing.Start, timing.End = strings.TrimSuffix(timing.Start, "Z"), strings.TrimSuffix(timing.End, "Z")
	return indented(object{
		"$schema":   gitSchemas + "schedules/1.0.0/schema.json",
		"schedules": []object{{"enabled": true, "jobType": "Execute", "configuration": timing}},
	})
}

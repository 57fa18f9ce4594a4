package definition

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/fabric"
)

// Holds reports whether a definition has a part. Fabric may have laid it out anew since, and added fields of its own.
func Holds(parts []fabric.Part, wanted fabric.Part) bool {
	return slices.ContainsFunc(parts, func(part fabric.Part) bool {
		return part.Path == wanted.Path && covers(meaning(string(part.Payload)), meaning(string(wanted.Payload)))
	})
}

var metadataLines = regexp.MustCompile(`(?m)(^# META .*\n?)+`)

// meaning is the value of some JSON, or else a notebook's metadata and the texts between them.
func meaning(content string) (value any) {
	if json.Unmarshal([]byte(content), &value) == nil {
		return value
	}
	var pieces []any
	content = strings.ReplaceAll(content, "\r\n", "\n")
	for _, text := range metadataLines.Split(strings.TrimSpace(content), -1) {
		pieces = append(pieces, strings.TrimSpace(text))
	}
	for _, lines := range metadataLines.FindAllString(content, -1) {
		pieces = append(pieces, meaning(strings.ReplaceAll("\n"+lines, "\n# META ", " ")))
	}
	return pieces
}

func covers(found, wanted any) bool {
	switch wanted := wanted.(type) {
	case object:
		fields, isObject := found.(object)
		for name, field := range wanted {
			if !covers(fields[name], field) {
				return false
			}
		}
		return isObject
	case []any:
		elements, _ := found.([]any)
		return slices.EqualFunc(elements, wanted, covers)
	}
	return found == wanted
}

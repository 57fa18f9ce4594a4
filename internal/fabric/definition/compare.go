package definition

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/fabric"
)

// Holds reports whether a definition contains the wanted part. It ignores formatting and any fields that Fabric has
// added.
func Holds(parts []fabric.Part, wanted fabric.Part) bool {
	return slices.ContainsFunc(parts, func(part fabric.Part) bool {
		return part.Path == wanted.Path && covers(parseContent(string(part.Payload)), parseContent(string(wanted.Payload)))
	})
}

var metadataLines = regexp.MustCompile(`(?m)(^# META .*\n?)+`)

// parseContent returns the value of a JSON document or, for a notebook, its text sections and metadata blocks.
func parseContent(content string) (value any) {
	if json.Unmarshal([]byte(content), &value) == nil {
		return value
	}
	var pieces []any
	content = strings.ReplaceAll(content, "\r\n", "\n")
	for _, text := range metadataLines.Split(strings.TrimSpace(content), -1) {
		pieces = append(pieces, strings.TrimSpace(text))
	}
	for _, lines := range metadataLines.FindAllString(content, -1) {
		pieces = append(pieces, parseContent(strings.ReplaceAll("\n"+lines, "\n# META ", " ")))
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

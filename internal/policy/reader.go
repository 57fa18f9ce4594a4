package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// schema is a part of a JSON Schema.
type schema = map[string]any

// value describes one value of the policy file: its JSON Schema, and a function that reads it into its destination.
type value struct {
	schema schema
	read   func(r *reader, node *yaml.Node, key string)
}

// field is a key of a mapping.
type field struct {
	key, about string
	value
	// guesses lists, separated by spaces, other names that people try for the key. They get a "did you mean".
	guesses  string
	required bool
}

// reader walks a document and collects its mistakes.
type reader struct {
	mistakes []Mistake
	// room is how many more bytes may be read. An alias counts each time that it is followed.
	room int64
}

func (r *reader) addMistake(node *yaml.Node, key, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if key != "" {
		message = key + ": " + message
	}
	r.mistakes = append(r.mistakes, Mistake{node.Line, message})
	r.room -= int64(len(message)) / 8
}

// enter returns a node, or what it is an alias of, and charges for it. It returns nil once there is no room left.
func (r *reader) enter(node *yaml.Node) *yaml.Node {
	node = cmp.Or(node.Alias, node)
	r.room -= 1 + int64(len(node.Value))
	if r.room < 0 {
		return nil
	}
	return node
}

func (r *reader) read(kind value, node *yaml.Node, key string) {
	node = r.enter(node)
	switch {
	case node == nil:
	case node.Tag != "" && !strings.HasPrefix(node.Tag, "!!"):
		r.addMistake(node, key, "YAML takes %s for a tag, and a policy has none", quote(node.Tag))
	default:
		kind.read(r, node, key)
	}
}

// readVersion rejects a file of a newer version. It runs first, so that such a file's new keys are not each reported.
func (r *reader) readVersion(root *yaml.Node) {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		node := root.Content[i+1]
		if version, _ := strconv.ParseFloat(node.Value, 64); fold(root.Content[i].Value) == "version" && version > FormatVersion {
			r.addMistake(node, "version", "this laketune reads policy files up to version %d: install a newer one", FormatVersion)
		}
	}
}

// scalar returns the value for one word, number or line of text.
func scalar(shape schema, set func(text string) error) value {
	return value{shape, func(r *reader, node *yaml.Node, key string) {
		switch text := strings.TrimSpace(node.Value); {
		case node.Kind != yaml.ScalarNode:
			r.addMistake(node, key, "expected one value, not a list or keys with colons")
		case text == "" || isNull(node):
			r.addMistake(node, key, "a value is empty")
		case strings.ContainsFunc(text, unicode.IsControl):
			r.addMistake(node, key, `it holds a tab or a line break, which \t and \n are between double quotes`)
		case strings.IndexAny(text, "“”‘’„«") == 0:
			r.addMistake(node, key, "it is in curly quotes: type straight ones")
		default:
			if err := set(text); err != nil {
				r.addMistake(node, key, "%v", err)
			}
		}
	}}
}

// list returns the value for a list. It calls start once, and next for each item. A single item needs no brackets.
func list(item schema, start func(), next func(line int) value) value {
	return value{schema{"anyOf": []any{schema{"type": "array", "items": item}, item}}, func(r *reader, node *yaml.Node, key string) {
		items := node.Content
		start()
		if node.Kind != yaml.SequenceNode {
			items = []*yaml.Node{node}
		}
		for _, item := range items {
			if r.room >= 0 {
				r.read(next(item.Line), item, key)
			}
		}
	}}
}

// words returns the value for a list that may also be written as one text, separated by commas.
func words[T any](place *[]T, item schema, parse func(word string, line int) (T, error)) value {
	return list(item, func() { *place = []T{} }, func(line int) value {
		return scalar(item, func(text string) error {
			for word := range strings.SplitSeq(strings.TrimRight(text, ", "), ",") {
				parsed, err := parse(strings.TrimSpace(word), line)
				if err != nil {
					return err
				}
				*place = append(*place, parsed)
			}
			return nil
		})
	})
}

// mapping returns the value for a mapping of some fields. A key with nothing after it counts as absent.
// elsewhere returns advice on a key that belongs in another part of the file.
func mapping(elsewhere func(key string) string, fields ...field) value {
	properties, required := schema{}, []string{}
	for _, f := range fields {
		shape := schema{"description": f.about, "anyOf": []any{f.schema, schema{"type": "null"}}}
		if f.required {
			shape = schema{"description": f.about, "allOf": []any{f.schema}}
			required = append(required, f.key)
		}
		properties[f.key] = shape
	}
	shape := schema{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		shape["required"] = required
	}
	return value{shape, func(r *reader, node *yaml.Node, key string) {
		if node.Kind != yaml.MappingNode {
			r.addMistake(node, key, "expected keys, each with a colon and a space after it: %s", strings.Join(keysOf(fields), ", "))
			return
		}
		before := len(r.mistakes)
		given := map[string]bool{}
		r.readFields(node, fields, elsewhere, given, 0)
		for _, name := range required {
			if !given[name] && len(r.mistakes) == before {
				r.addMistake(node, key, "%s is missing", name)
			}
		}
	}}
}

// maxMergeDepth limits the nesting of << merges. It also stops a mapping that merges itself.
const maxMergeDepth = 10

// readFields reads a mapping's keys, except those already given, so that its own keys override those that it merges in.
func (r *reader) readFields(node *yaml.Node, fields []field, elsewhere func(string) string, given map[string]bool, depth int) {
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		name, content := r.enter(node.Content[i]), node.Content[i+1]
		if name == nil {
			return
		}
		folded := fold(name.Value)
		at := slices.IndexFunc(fields, func(f field) bool { return fold(f.key) == folded })
		switch {
		case name.Tag == "!!merge" && content.Kind == yaml.SequenceNode:
			merged = append(merged, content.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, content)
		case at < 0:
			shown, _, isURL := strings.Cut(name.Value, "://") // A typo can turn a webhook's secret address into a key.
			if isURL {
				shown += "://..."
			}
			r.addMistake(name, "", "unknown key %s: %s", quote(shown), adviseOnKey(name.Value, fields, elsewhere))
		case lines[folded] > 0:
			r.addMistake(name, fields[at].key, "it is already on line %d", lines[folded])
		default:
			lines[folded] = name.Line
			if !given[fields[at].key] && !isNull(content) {
				given[fields[at].key] = true
				r.read(fields[at].value, content, fields[at].key)
			}
		}
	}
	for _, other := range merged {
		other = r.enter(other)
		switch {
		case other == nil:
			return
		case other.Kind != yaml.MappingNode || depth >= maxMergeDepth:
			r.addMistake(node, "<<", "expected keys to merge, at most %d levels deep", maxMergeDepth)
		default:
			r.readFields(other, fields, elsewhere, given, depth+1)
		}
	}
}

func keysOf(fields []field) (keys []string) {
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	return keys
}

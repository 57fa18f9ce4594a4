package policy

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	oddIndent   = regexp.MustCompile(`^ *(?:- +)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`)
	parserError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
)

// usualSlips explain a parser's complaint, if it holds some words and a line is of a form.
var usualSlips = []struct {
	complaint, line *regexp.Regexp
	message         string
}{
	{regexp.MustCompile(`tab|cannot start any token`), regexp.MustCompile(`^ *\t\s*\S`),
		"this line is indented with a tab: YAML takes only spaces"},
	{regexp.MustCompile(`cannot start any token`), regexp.MustCompile("^```"), "this is Markdown's fence around the YAML: remove both fences"},
	{regexp.MustCompile(`anchor|alphabetic or numeric`), regexp.MustCompile(`^[^#"']*(?:^|[:\[,-])\s*\*`),
		`a value that starts with * needs quotes, as in "*_raw"`},
	{regexp.MustCompile(`cannot start any token`), regexp.MustCompile("^[^#\"']*[:\\[,-]\\s*[@`]"),
		"a value that starts with @ or ` needs quotes around it"},
	{regexp.MustCompile(`escape|hexdecimal`), regexp.MustCompile(`^[^#]*"[^"]*\\`),
		`a backslash is an escape between double quotes: use single ones, as in 'C:\data'`},
	{regexp.MustCompile(`expected ':'|mapping values|expected key`), regexp.MustCompile(`^[ -]*\w+(?::[^\s/\\]|\s*=)`),
		"write a key, a colon, a plain space and then the value"},
}

// parseYAML gives the one document in a text, or nil and what is wrong.
func parseYAML(text string) (*yaml.Node, Mistake) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return nil, Mistake{i + 1, "this is not UTF-8 text: save the file as UTF-8"}
		case oddIndent.MatchString(line):
			return nil, Mistake{i + 1, "this line is indented with a no-break space, as pasted text can be: type plain spaces"}
		case strings.HasPrefix(strings.TrimSpace(line)+"#", "#") && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			lines[i] = strings.TrimSpace(line) // A tab means nothing on an empty line or before a comment.
		}
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n"))); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, Mistake{0, "the file holds no settings"}
		case err != nil:
			return nil, explainSyntax(err, lines)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, Mistake{document.Line, "a second document starts here: remove the ---"}
		default:
			root = document.Content[0]
		}
	}
}

func explainSyntax(err error, lines []string) Mistake {
	parts := parserError.FindStringSubmatch(err.Error())
	if parts == nil {
		return Mistake{0, err.Error()}
	}
	// The parser may name the line where the enclosing block starts, or the one before it, or none.
	line, _ := strconv.Atoi(parts[1])
	for _, slip := range usualSlips {
		if !slip.complaint.MatchString(parts[2]) {
			continue
		}
		for i := range lines {
			if slip.line.MatchString(lines[i]) {
				return Mistake{i + 1, slip.message}
			}
		}
	}
	return Mistake{firstBadLine(lines, parts[2], line), "not valid YAML (" + parts[2] + "): check the indentation, quotes and brackets"}
}

// firstBadLine finds the shortest beginning of the text that draws the same complaint.
func firstBadLine(lines []string, complaint string, named int) int {
	good, bad := max(named-1, 0), len(lines)
	for bad-good > 1 {
		middle := (good + bad) / 2
		if err := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "\n")), new(yaml.Node)); err != nil && strings.HasSuffix(err.Error(), complaint) {
			bad = middle
		} else {
			good = middle
		}
	}
	return bad
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

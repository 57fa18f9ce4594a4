package policy

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

var (
	// noBreakIndent matches a line indented with a space that YAML would silently take as part of the key.
	noBreakIndent = regexp.MustCompile(`^ *(?:- +)?[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`)
	// keyWithoutSpace matches key:value and key = value.
	keyWithoutSpace = regexp.MustCompile(`^[ -]*\w+(?::[^\s/\\]|\s*=)`)
)

// parseYAML returns the root of the only document in a text, or nil and what is wrong with the text.
func parseYAML(text string) (*yaml.Node, Mistake) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		switch trimmed := strings.TrimSpace(line); {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return nil, Mistake{i + 1, "this is not UTF-8 text: save the file as UTF-8"}
		case noBreakIndent.MatchString(line):
			return nil, Mistake{i + 1, "this line is indented with a no-break space, as pasted text can be: type plain spaces"}
		case (trimmed == "" || trimmed[0] == '#') && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			lines[i] = trimmed // YAML rejects a tab even on an empty line or before a comment.
		}
	}
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines, "\n")))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Mistake{0, "the file holds no settings"}
		case errors.Is(err, io.EOF):
			return root, Mistake{}
		case err != nil:
			return nil, syntaxMistake(err, lines)
		case isNull(document.Content[0]):
			continue
		case root != nil:
			return nil, Mistake{document.Line, "a second document starts here: remove the ---"}
		}
		root = document.Content[0]
	}
}

// syntaxMistake returns the parser's error at the position that it reports. If the text there is one of the usual
// mistakes, the message says how to correct it.
func syntaxMistake(err error, lines []string) Mistake {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Mistake{0, err.Error()}
	}
	// textFrom returns the rest of a line, from a position. Lines and columns count from 1.
	textFrom := func(line, column int) string {
		if line < 1 || line > len(lines) {
			return ""
		}
		characters := []rune(lines[line-1])
		return string(characters[min(max(column-1, 0), len(characters)):])
	}
	// The parser stopped at Mark. ContextMark is the start of the token, list or mapping that it was reading. That is
	// the better place to show for a token or an unclosed bracket, but not for an indented block, which may be long.
	stop, start := failure.Mark, failure.Mark
	opening := textFrom(failure.ContextMark.Line, failure.ContextMark.Column)
	if opening != "" && (failure.Stage == yaml.ScannerStage || opening[0] == '[' || opening[0] == '{') {
		start = failure.ContextMark
	}
	atStart, atStop := textFrom(start.Line, start.Column), textFrom(stop.Line, stop.Column)

	switch {
	case strings.HasPrefix(atStop, "\t"):
		return Mistake{stop.Line, "this line is indented with a tab: YAML takes only spaces"}
	case strings.HasPrefix(atStart, "```"):
		return Mistake{start.Line, "this is Markdown's fence around the YAML: remove both fences"}
	case strings.HasPrefix(atStart, "*"):
		return Mistake{start.Line, `a value that starts with * needs quotes, as in "*_raw"`}
	case strings.HasPrefix(atStart, "@") || strings.HasPrefix(atStart, "`"):
		return Mistake{start.Line, "a value that starts with @ or ` needs quotes around it"}
	case strings.HasPrefix(atStart, `"`) && strings.Contains(atStart, `\`):
		return Mistake{start.Line, `a backslash is an escape between double quotes: use single ones, as in 'C:\data'`}
	}
	// key:value is a valid plain text, so the parser may notice only at the colon on the next line.
	for _, line := range []int{start.Line, stop.Line - 1} {
		if keyWithoutSpace.MatchString(textFrom(line, 1)) {
			return Mistake{line, "write a key, a colon, a plain space and then the value"}
		}
	}
	return Mistake{start.Line, "not valid YAML (" + failure.Message + "): check the indentation, quotes and brackets"}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

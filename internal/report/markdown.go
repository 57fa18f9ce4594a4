package report

import (
	"fmt"
	"regexp"
	"strings"
)

// markdown collects GitHub-flavoured Markdown. As on a Screen, every value is made safe unless it is styled.
type markdown struct{ strings.Builder }

// markup finds what could be read as emphasis, a link, a tag, an entity, mathematics, a mention or a cell's end.
// An underscore within a word is none of these.
var markup = regexp.MustCompile(`(?i)[\\` + "`" + `*\[\]<>|&~#$@]|\b_+|_+\b|://|www\.`)

func markdownText(value any) string {
	if text, ok := value.(styled); ok {
		return string(text)
	}
	return markup.ReplaceAllStringFunc(render(value), func(found string) string {
		if word, ok := strings.CutSuffix(found, "."); ok {
			return word + `\.`
		}
		return `\` + strings.Join(strings.Split(found, ""), `\`)
	})
}

// code is a span that can be copied as it stands. It may not be put in a table.
func code(text string) styled {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return styled(fence + " " + Safe(text) + " " + fence)
}

// line adds a line, which may not start with a value. Every verb of the format is %s.
func (m *markdown) line(format string, values ...any) {
	texts := make([]any, len(values))
	for i, value := range values {
		texts[i] = markdownText(value)
	}
	fmt.Fprintf(m, format+"\n", texts...)
}

// grid adds a table. A title that starts with ">" aligns its column to the right.
func (m *markdown) grid(titles []string, rows [][]any) {
	var names, rules []any
	for _, title := range titles {
		name, toRight := strings.CutPrefix(title, ">")
		names, rules = append(names, name), append(rules, map[bool]string{false: "---", true: "--:"}[toRight])
	}
	m.line("")
	for _, row := range append([][]any{names, rules}, rows...) {
		m.line("|"+strings.Repeat(" %s |", len(row)), row...)
	}
}

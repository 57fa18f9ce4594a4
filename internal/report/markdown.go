package report

import (
	"fmt"
	"regexp"
	"strings"
)

// markdown builds GitHub-flavoured Markdown. As on a Screen, every value is escaped unless it is of type styled.
type markdown struct{ strings.Builder }

// markup matches text that Markdown could read as emphasis, a link, a tag, an entity, mathematics, a mention or the end
// of a cell. It does not match an underscore inside a word.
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

// code returns text as an inline code span. The span must not be used in a table.
func code(text string) styled {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return styled(fence + " " + Safe(text) + " " + fence)
}

// line adds a formatted line. The format must use only %s, and must not start with a value.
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
		rule := "---"
		if toRight {
			rule = "--:"
		}
		names = append(names, name)
		rules = append(rules, rule)
	}
	m.line("")
	for _, row := range append([][]any{names, rules}, rows...) {
		m.line("|"+strings.Repeat(" %s |", len(row)), row...)
	}
}

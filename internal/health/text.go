package health

import "strings"

// Text gives the explanation with its paragraphs filled to a width. Tables keep their lines.
func (c *Check) Text(width int) string {
	paragraphs := strings.Split(c.Explanation, "\n\n")
	for i, paragraph := range paragraphs {
		if strings.HasPrefix(paragraph, "|") {
			continue
		}
		var lines []string
		for word := range strings.FieldsSeq(paragraph) {
			if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
				lines[last] += " " + word
			} else {
				lines = append(lines, word)
			}
		}
		paragraphs[i] = strings.Join(lines, "\n")
	}
	return strings.Join(paragraphs, "\n\n")
}

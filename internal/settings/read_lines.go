package settings

import (
	"regexp"
	"slices"
	"strings"
)

const (
	keyPattern    = `([A-Za-z][\w-]*(?:\.[\w-]+)+)`
	quotedPattern = `"[^"]*"|'[^']*'`
)

// Each of these gives a key and its value.
var (
	statementLine = regexp.MustCompile(`\.(?:set|config)\(\s*["']` + keyPattern + `["']\s*,\s*(` + quotedPattern + `|[\w.-]+)\s*,?\s*\)`)
	sqlLine       = regexp.MustCompile(`(?i)(?:^|\.sql\(\s*["']+\s*|;\s*)set\s+` + keyPattern + `\s*=\s*(` + quotedPattern + `|[^\s;"']+)`)
	// pairsInLine is for what Python prints of a list, a dictionary or rows.
	pairsInLine = regexp.MustCompile(`(?:[({,]|^)\s*(?:key=)?'` + keyPattern + `'\s*[,:]\s*(?:value=)?(` + quotedPattern + `)`)
	// plainLine skips a bullet, a border or a row's number. A key that only spaces follow must have three parts, which a
	// title's file name has not.
	plainLine = regexp.MustCompile(`^(?:(?i:set|--conf)\s|[\s|"]*[0-9]+\b)?[^\w#]*(?:` + keyPattern + "[\"'`*]*" +
		`\s*(?:=>|->|[=:,;|])|((?i:spark)\.[\w.-]+|[A-Za-z][\w-]*(?:\.[\w-]+){2,})\s)(.*)$`)
)

var (
	straightQuotes = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'")
	// brokenCall matches the start of a call that a formatter has spread over lines.
	brokenCall = regexp.MustCompile(`(?m)^[^#\n]*\.(?:set|config)\(\s*["']` + keyPattern + `["']\s*,\s*(?:` + quotedPattern + `|[\w.-]+)\s*,?\s*\)`)
	// nextProperty is where another starts on the same line.
	nextProperty = regexp.MustCompile(`\s--conf[\s=]+|[,;]\s*(spark\.[\w.-]+\s*=)|(\w)\s+(spark\.[\w.-]+=)`)
	comment      = regexp.MustCompile(`^((?:` + quotedPattern + `|[^"'])*?)\s#.*`)
	// ownValue is one word, number or size. What follows it on the line is another column, a remark, or a secret.
	ownValue = regexp.MustCompile(`^(?i:[(\[<]?not[ _](?:set|configured)|[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9.]+ [kmgt]i?b?\b|[^\s,;|"'` + "`" + `\\]*)`)
	sparkKey = regexp.MustCompile(`spark(?:\.[\w-]+)+`)
)

// readLines takes from each line what the first pattern that matches gives, and counts the properties.
func (c *Config) readLines(text string, stage Stage, patterns ...*regexp.Regexp) (count int) {
	text = brokenCall.ReplaceAllStringFunc(straightQuotes.Replace(text), func(call string) string { return strings.ReplaceAll(call, "\n", " ") })
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || strings.HasPrefix(line, "!") ||
			strings.HasPrefix(line, ";") || strings.HasPrefix(line, "-- ") {
			continue
		}
		if line = comment.ReplaceAllString(line, "$1"); !sqlLine.MatchString(line) {
			line = nextProperty.ReplaceAllString(line, "$2\n$1$3")
		}
		for part := range strings.Lines(line) {
			count += c.readLine(strings.TrimSpace(part), stage, patterns)
		}
	}
	return count
}

func (c *Config) readLine(line string, stage Stage, patterns []*regexp.Regexp) (count int) {
	var taken []string
	for _, pattern := range patterns {
		matches := pattern.FindAllStringSubmatch(line, -1)
		for _, match := range matches {
			last := len(match) - 1
			key, value := strings.Join(match[1:last], ""), match[last]
			if pattern == statementLine && !strings.ContainsAny(value[:1], `"'0123456789-`) && isSwitch(value) != nil {
				continue // A variable, whose value is not here.
			}
			c.Set(key, ownValue.FindString(strings.TrimLeft(value, "\"'` \t")), stage)
			if count++; !slices.Contains(taken, key) && isKnown(key) {
				taken = append(taken, key)
			}
		}
		if matches != nil {
			break
		}
	}
	for _, key := range sparkKey.FindAllString(line, -1) {
		if isKnown(key) && !slices.Contains(taken, key) && !slices.Contains(c.unread, key) && !strings.Contains(line, ".get(") {
			c.unread = append(c.unread, key)
		}
	}
	return count
}

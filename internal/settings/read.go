package settings

import (
	"errors"
	"regexp"
	"strings"
)

// MaxFileSize is the most that is read.
const MaxFileSize = 2 << 20

// ErrNoSettings marks a text in none of the formats.
var ErrNoSettings = errors.New("no Spark settings were found: expected lines of key = value, spark-defaults.conf, " +
	"the JSON of %%configure, an environment's YAML, or an event log")

var (
	configureMagic = regexp.MustCompile(`(?im)^[ \t]*(?:# MAGIC )?%%configure\b[^{\n]*`)
	// aside matches the lines that pasting puts around a text: Markdown's fences, and comments.
	aside        = regexp.MustCompile("(?m)^[ \t]*(```|//).*$")
	magicComment = regexp.MustCompile(`(?m)^# MAGIC`)
	jsonStart    = regexp.MustCompile(`^\s*(\{|\[\s*[\[{])`)
	yamlSection  = regexp.MustCompile(`(?im)^[ \t]*["']?(spark_conf|runtime_version|(driver|executor)_(cores|memory)|instance_pool_id|` +
		`dynamic_executor_allocation|enable_native_execution_engine|dependencies)["']?[ \t]*:`)
)

// Read adds what a text says, in any of the formats. The file's name tells a .conf from a dump.
func (c *Config) Read(name, text string) error {
	if err := c.read(name, text); err != nil {
		return err
	}
	// The period may end a sentence, or be in the setting, where it names another profile.
	if profile := c.Properties[profileKey].Value; strings.HasSuffix(profile, ".") {
		return errors.New("the value of " + profileKey + " ends with a period: remove it, also from the setting itself if it is there")
	}
	return nil
}

func (c *Config) read(name, text string) error {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u200b", "").Replace(text)
	text = aside.ReplaceAllString(text, "")
	if magic := configureMagic.FindStringIndex(text); magic != nil {
		// The cell may be followed by others. Empty lines keep the numbers in an error right.
		rest, err := c.readJSON(strings.Repeat("\n", strings.Count(text[:magic[1]], "\n"))+magicComment.ReplaceAllString(text[magic[1]:], ""), StartUp)
		c.readLines(text[:magic[0]]+"\n"+rest, Session, statementLine, sqlLine)
		return err
	}
	switch {
	case jsonStart.MatchString(text) && !strings.HasPrefix(strings.TrimLeft(text, "{ \t\n"), "'"):
		rest, err := c.readJSON(text, 0)
		if err == nil && strings.TrimSpace(rest) != "" {
			err = errors.New("there is more after the JSON: give each part in a file of its own")
		}
		return err
	case yamlSection.MatchString(text):
		return c.readYAML(text)
	}
	stage := Session
	if name = strings.ToLower(name); strings.HasSuffix(name, ".conf") || strings.HasSuffix(name, ".properties") || strings.HasSuffix(name, ".yml") || strings.HasSuffix(name, ".yaml") {
		stage = Environment
	}
	if c.readLines(text, stage, statementLine, sqlLine, pairsInLine, plainLine) == 0 {
		return ErrNoSettings
	}
	return nil
}

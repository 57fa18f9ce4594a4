// Package shell quotes commands for the user to paste.
package shell

import (
	"regexp"
	"runtime"
	"strings"
)

// quoting is a way to quote: in single quotes, unless the argument is plain.
type quoting struct {
	plain  *regexp.Regexp
	escape func(string) string
}

var (
	posix = quoting{regexp.MustCompile(`^[\p{L}\p{N}_./:=,+@-]+$`), strings.NewReplacer("'", `'\''`).Replace}
	// powerShell takes typographic quotes for plain ones. What is left unquoted suits cmd.exe too.
	powerShell = quoting{
		regexp.MustCompile(`^[\p{L}\p{N}_./:\\-][\p{L}\p{N}_./:=+@\\-]*$`),
		strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace,
	}
)

// Command returns a laketune command that can be pasted into a POSIX shell, or on Windows into PowerShell,
// whatever its arguments hold.
func Command(arguments ...string) string {
	if runtime.GOOS == "windows" {
		return powerShell.command(arguments)
	}
	return posix.command(arguments)
}

func (s quoting) command(arguments []string) string {
	words := []string{"laketune"}
	for _, argument := range arguments {
		if !s.plain.MatchString(argument) {
			argument = "'" + s.escape(argument) + "'"
		}
		words = append(words, argument)
	}
	return strings.Join(words, " ")
}

package finding

import (
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

// Count spells a number of things, such as "1 file" or "1,200 files".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Size spells a number of bytes, such as "128 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

var plainArgument = regexp.MustCompile(`^[\p{L}\p{N}_./:=,+@-]+$`)

// Command spells a laketune command so that it can be pasted into a POSIX shell, whatever its arguments hold.
func Command(arguments ...string) string {
	words := []string{"laketune"}
	for _, argument := range arguments {
		if !plainArgument.MatchString(argument) {
			argument = "'" + strings.ReplaceAll(argument, "'", `'\''`) + "'"
		}
		words = append(words, argument)
	}
	return strings.Join(words, " ")
}

package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// longestQuote is the maximum number of characters of the user's text that a message repeats.
const longestQuote = 60

func quote(text string) string { return fmt.Sprintf("%.*q", longestQuote, text) }

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// fold returns a word in a form in which target_size, Target-Size and targetSize are equal.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Nearest returns the candidate that a word is most likely a typo for, or "" if none is close.
func Nearest(word string, candidates []string) (nearest string) {
	if len(word) > 4*longestQuote {
		return ""
	}
	word = fold(word)
	letters := utf8.RuneCountInString(word)
	least := max(2, letters/3) + 1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, fold(candidate)); distance < min(least, letters) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

func adviseOnKey(key string, fields []field, elsewhere func(string) string) string {
	for _, f := range fields {
		if slices.Contains(strings.Fields(f.guesses), fold(key)) {
			return "did you mean " + f.key + "?"
		}
	}
	if elsewhere != nil {
		if advice := elsewhere(key); advice != "" {
			return advice
		}
	}
	if name, _, hasColon := strings.Cut(key, ":"); hasColon && Nearest(name, keysOf(fields)) != "" {
		return "put a space after the colon"
	}
	return advise(key, keysOf(fields))
}

func advise(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "expected one of " + strings.Join(known, ", ")
}

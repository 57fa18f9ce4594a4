package sql

import (
	"testing"
	"unicode/utf8"
)

func TestCharactersGivenByNumberAreReadAsSparkDoes(t *testing.T) {
	tokens, err := lex(`'\u00e9 \ud83d\ude00 \U0001F600 \101 \Z \u12 \\u0041 \08'`)
	if want := "é 😀 😀 A \x1a u12 \\u0041 \x008"; err != nil || tokens[0].text != want {
		t.Errorf("got %v, %v; want %q", tokens, err, want)
	}
}

func FuzzQuotedTextStaysOneToken(f *testing.F) {
	f.Add("a'; DROP TABLE t -- `\\'\"\n\x1b[2J /* ${x} \\u0027")
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" || !utf8.ValidString(text) {
			t.Skip()
		}
		for _, quoted := range []string{QuoteText(text), QuoteName(text)} {
			if tokens, err := lex(quoted); err != nil || len(tokens) != 2 || tokens[0].text != text {
				t.Errorf("%s is read as %v, %v", quoted, tokens, err)
			}
		}
	})
}

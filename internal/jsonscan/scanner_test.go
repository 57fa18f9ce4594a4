package jsonscan

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// Random runs of quotes and backslashes put every escape at every offset of the eight-byte window.
func TestStringsAgreeWithTheStandardLibrary(t *testing.T) {
	pieces := []string{`"`, `\`, `\`, "a", "bcd", "\n", "\x01", "é", "😀", "<", "\u2028", "#", "]"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text string
		for range random.IntN(30) {
			text += pieces[random.IntN(len(pieces))]
		}
		quoted, _ := json.Marshal(text)
		s := New(append(quoted, ` "the next string" 7`...))
		if got := string(s.Text()); got != text || string(s.Text()) != "the next string" || s.Int() != 7 || s.More() {
			t.Fatalf("%s was read as %q: %v", quoted, got, s.Err())
		}
		var back string
		if err := json.Unmarshal(AppendQuoted(nil, []byte(text)), &back); err != nil || back != text {
			t.Fatalf("%q was quoted as %q: %v", text, back, err)
		}
	}
}

func TestSurrogatePairs(t *testing.T) {
	if got := string(AppendUnescaped(nil, `\ud83d\ude00 \u00e9 \ud83d \/`)); got != "😀 é \ufffd /" {
		t.Errorf("got %q", got)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	const text = `{"a" : [1, -2.5e3, true, null, {"b":"x\\\"y and some more\\"}], "c":{}, "d":[]}`
	for length := range len(text) + 1 {
		s := New([]byte(text[:length]))
		if skipped := s.Skip(); (s.Err() == nil) != (length == len(text)) || s.Err() == nil && string(skipped) != text {
			t.Errorf("%s: got %q, %v", text[:length], skipped, s.Err())
		}
	}
}

func TestMalformedAndOverdeepTextIsAnError(t *testing.T) {
	for _, text := range []string{`{"a":1,}`, `{"a" 1}`, `[1 2]`, `{a:1}`, "\x00", `nul`, strings.Repeat("[", 1<<20)} {
		s := New([]byte(text))
		if s.Skip(); s.Err() == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

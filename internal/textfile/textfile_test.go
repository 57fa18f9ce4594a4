package textfile

import (
	"errors"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for name, test := range map[string]struct {
		saved, want string
		err         error
	}{
		"UTF-8":            {saved: "aé", want: "aé"},
		"UTF-8 with a BOM": {saved: "\xef\xbb\xbfaé", want: "aé"},
		"UTF-16 LE":        {saved: "\xff\xfea\x00\xe9\x00", want: "aé"},
		"UTF-16 BE":        {saved: "\xfe\xff\x00a\x00\xe9", want: "aé"},
		"not UTF-8":        {saved: "a\xe9", want: "a\xe9"},
		"above the limit":  {saved: "abcdef", want: "abcd", err: ErrTooLarge},
	} {
		text, err := Read(strings.NewReader(test.saved), 3)
		if string(text) != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q and %v, want %q and %v", name, text, err, test.want, test.err)
		}
	}
}

package cli

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestScriptsAreDecodedByTheirByteOrderMark(t *testing.T) {
	for _, content := range []string{"é;", "\xef\xbb\xbfé;", "\xff\xfe\xe9\x00;\x00", "\xfe\xff\x00\xe9\x00;"} {
		file := filepath.Join(t.TempDir(), "script.sql")
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readScript(file); got != "é;" || err != nil {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestALeadingCommentIsNoFlag(t *testing.T) {
	got := escapeSQLComments([]string{"-- a=b\nVACUUM t", "--where=a = 1\nOR b", "--", "--file"})
	if want := []string{" -- a=b\nVACUUM t", "--where=a = 1\nOR b", "--", "--file"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

package variant_test

import (
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/parquet/variant"
)

func metadataOf(names []string) []byte {
	metadata, end := []byte{1, byte(len(names)), 0}, 0
	for _, name := range names {
		end += len(name)
		metadata = append(metadata, byte(end))
	}
	return append(metadata, strings.Join(names, "")...)
}

func TestDisputedKeyOrder(t *testing.T) {
	for names, want := range map[string]bool{
		"a 😀 ＩＤ":      true,
		"x\ue000 x😀":  true,
		"a é 😀 名":     false,
		"a ＩＤ":        false,
		"a😀 bＩ":       false,
		"❤\ufe0f 😀 z": false,
	} {
		if got := variant.HasDisputedKeyOrder(metadataOf(strings.Fields(names))); got != want {
			t.Errorf("%s: got %v", names, got)
		}
	}
}

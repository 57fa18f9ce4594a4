package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/refusal"
)

func TestNoCommitGoesThroughALinkIntoFabricsMount(t *testing.T) {
	mount, err := filepath.EvalSymlinks(t.TempDir())
	link := filepath.Join(t.TempDir(), "link")
	if err != nil || os.Symlink(mount, link) != nil {
		t.Skip("needs links")
	}
	defer func(usual string) { fabricMount = usual }(fabricMount)
	fabricMount = mount + string(filepath.Separator)
	if _, err := New().PutIfAbsent(t.Context(), filepath.ToSlash(link)+"/0.json", strings.NewReader("{}")); !refusal.Is(err) {
		t.Errorf("got %v", err)
	}
}

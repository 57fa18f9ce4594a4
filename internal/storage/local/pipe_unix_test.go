//go:build unix

package local

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/laketune/laketune/internal/storage"
)

func TestAPipeIsNotWaitedFor(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		t.Fatal(err)
	}
	if content, err := New().Read(t.Context(), name, nil); err != nil || len(content) > 0 {
		t.Errorf("read %q, %v", content, err)
	}
	if opened, err := New().Open(t.Context(), name); err != nil || opened.Size() > 0 || opened.Close() != nil {
		t.Errorf("opened %v, %v", opened, err)
	}
	for entry, err := range New().List(t.Context(), name, storage.ListOptions{}) {
		if err == nil {
			t.Errorf("listed %v", entry)
		}
	}
}

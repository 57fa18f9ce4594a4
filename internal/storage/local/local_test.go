package local_test

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/local"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

func open(t *testing.T) (storage.Store, string) {
	name, err := local.Name(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return local.New(), name
}

func TestConformance(t *testing.T) { storagetest.Run(t, open) }

func wantWritesRefused(t *testing.T, store storage.Store, name string) {
	t.Helper()
	_, create := store.Create(t.Context(), name)
	outcome, put := store.PutIfAbsent(t.Context(), name, strings.NewReader("x"))
	for i, err := range []error{create, put, store.Replace(t.Context(), name, nil), store.Delete(t.Context(), name)} {
		if !refusal.Is(err) {
			t.Errorf("write %d gave %v, want a refusal", i, err)
		}
	}
	if outcome != storage.Absent {
		t.Errorf("outcome is %v, want Absent", outcome)
	}
}

func TestReadOnlyRefusesWrites(t *testing.T) {
	store, folder := open(t)
	wantWritesRefused(t, storage.ReadOnly(store), folder+"/file")
}

func TestFabricMountRefusesWrites(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Fabric runs on Linux")
	}
	wantWritesRefused(t, local.New(), "/lakehouse/default/Tables/t/file")
}

func TestADraftIsHiddenUntilPublishedAndLeavesNothingElse(t *testing.T) {
	store, folder := open(t)
	write := func(content string) storage.Draft {
		draft, err := store.(storage.Drafter).Draft(t.Context(), folder+"/file")
		if err == nil {
			_, err = io.WriteString(draft, content)
		}
		if err != nil {
			t.Fatal(err)
		}
		return draft
	}
	first, rival, dropped := write("first"), write("rival"), write("dropped")
	if read, err := io.ReadAll(io.NewSectionReader(first, 0, first.Size())); err != nil || string(read) != "first" {
		t.Errorf("the draft reads as %q, %v", read, err)
	}
	if visible, _ := filepath.Glob(filepath.Join(folder, "[^.]*")); len(visible) > 0 {
		t.Errorf("%v can be seen before it is published", visible)
	}
	for i, want := range []storage.Outcome{storage.Created, storage.Exists} {
		if got, err := []storage.Draft{first, rival}[i].Publish(t.Context()); got != want || err != nil {
			t.Errorf("draft %d gave %v, %v; want %v", i, got, err, want)
		}
	}
	for _, draft := range []storage.Draft{first, rival, dropped} {
		draft.Release()
	}
	left, _ := os.ReadDir(folder)
	if content, err := store.Read(t.Context(), folder+"/file", nil); string(content) != "first" || len(left) != 1 {
		t.Errorf("the file holds %q (%v), among %v", content, err, left)
	}
}

func TestHadoopChecksumGoesWithItsFile(t *testing.T) {
	store, folder := open(t)
	name, checksum := folder+"/hint", filepath.Join(folder, ".hint.crc")
	for _, change := range []func() error{
		func() error { return store.Replace(t.Context(), name, []byte("x")) },
		func() error { return store.Delete(t.Context(), name) },
	} {
		if err := os.WriteFile(checksum, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := change(); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(checksum); err == nil {
			t.Error("the checksum is still there")
		}
	}
}

func TestListingDoesNotFollowLinks(t *testing.T) {
	store, folder := open(t)
	if err := os.Symlink(t.TempDir(), filepath.Join(folder, "link")); err != nil {
		t.Skip(err)
	}
	var kinds []storage.Kind
	for entry, err := range store.List(t.Context(), folder, storage.ListOptions{}) {
		if err != nil {
			t.Fatal(err)
		}
		kinds = append(kinds, entry.Kind)
	}
	if len(kinds) != 1 || kinds[0] != storage.KindLink {
		t.Errorf("listed kinds %v, want one link", kinds)
	}
}

func TestResolve(t *testing.T) {
	for text, want := range map[string]string{
		"file:/a/b%20c": "/a/b c", "file:///a//b": "/a/b", "/a/../b": "/b", "FILE://localhost/a": "/a",
		"s3://bucket/a": "", "file://elsewhere/a": "", "relative/a": "",
	} {
		uri, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := local.New().Resolve(uri); got != want || ok != (want != "") {
			t.Errorf("%s resolves to %q, %v; want %q", text, got, ok, want)
		}
	}
}

package local_test

import (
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

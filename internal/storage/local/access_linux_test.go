package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const stranger = 65534

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tableWithModes makes a table of one partition, and returns its folder.
func tableWithModes(t *testing.T, files, folders fs.FileMode) string {
	root := t.TempDir()
	for _, name := range []string{"_delta_log/0.json", "p=1/a"} {
		name = filepath.Join(root, name)
		check(t, os.Mkdir(filepath.Dir(name), 0o700))
		check(t, os.WriteFile(name, nil, 0o600))
		check(t, os.Chmod(name, files))
		check(t, os.Chmod(filepath.Dir(name), folders))
	}
	return root
}

// writeEverywhere makes entries in each way and place, and returns their paths.
func writeEverywhere(t *testing.T, root string) (files, folders []string) {
	store := New()
	for _, name := range []string{"/p=1/b", "/p=2/q=1/c", "/_delta_log/_sidecars/d"} {
		upload, err := store.Create(t.Context(), root+name)
		check(t, err)
		check(t, upload.Sync())
		files = append(files, root+name)
	}
	files = append(files, root+"/_delta_log/1.json", root+"/_delta_log/_last_checkpoint")
	_, err := store.PutIfAbsent(t.Context(), files[3], strings.NewReader("x"))
	check(t, err)
	check(t, store.Replace(t.Context(), files[4], nil))
	return files, []string{root + "/p=2", root + "/p=2/q=1", root + "/_delta_log/_sidecars"}
}

func expectAccess(t *testing.T, want access, names ...string) {
	t.Helper()
	for _, name := range names {
		info, err := os.Stat(name)
		check(t, err)
		if got := accessOf(info); got != want {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}

func TestNewEntriesHaveTheModeOfTheirNeighboursUnderAnyUmask(t *testing.T) {
	for _, umask := range []int{0, 0o077} {
		for files, folders := range map[fs.FileMode]fs.FileMode{0o600: 0o700, 0o644: 0o755, 0o660: 0o770 | fs.ModeSetgid} {
			t.Run(fmt.Sprintf("%o %o", umask, files), func(t *testing.T) {
				defer syscall.Umask(syscall.Umask(umask))
				newFiles, newFolders := writeEverywhere(t, tableWithModes(t, files, folders))
				expectAccess(t, access{os.Getuid(), os.Getgid(), files}, newFiles...)
				expectAccess(t, access{os.Getuid(), os.Getgid(), folders}, newFolders...)
			})
		}
	}
}

func TestOutsideATableTheUmaskDecides(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	root := t.TempDir()
	check(t, os.WriteFile(root+"/private", nil, 0o600))
	check(t, New().Replace(t.Context(), root+"/new", nil))
	expectAccess(t, access{os.Getuid(), os.Getgid(), 0o640}, root+"/new")
}

func TestRootGivesNewEntriesToTheOwner(t *testing.T) {
	root := tableWithModes(t, 0o640, 0o750)
	err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, _ error) error { return os.Chown(name, stranger, stranger) })
	if err != nil {
		t.Skip("needs root:", err)
	}
	for _, name := range []string{"/p=1/left1", "/p=1/left2"} {
		check(t, os.WriteFile(root+name, nil, 0o600))
	}
	files, folders := writeEverywhere(t, root)
	expectAccess(t, access{stranger, stranger, 0o640}, files...)
	expectAccess(t, access{stranger, stranger, 0o750}, folders...)
}

func TestAnACLIsPassedOn(t *testing.T) {
	root := tableWithModes(t, 0o600, 0o700)
	list := accessList{{aclOwner, 6, aclNoID}, {aclNamedUser, 4, stranger}, {aclGroup, 0, aclNoID}, {aclMask, 4, aclNoID}, {aclOthers, 0, aclNoID}}
	old, err := os.Open(root + "/p=1/a")
	check(t, err)
	defer old.Close()
	if err := writeACL(old, list); err != nil {
		t.Skip("needs ACLs:", err)
	}
	files, _ := writeEverywhere(t, root)
	for _, name := range files[:2] {
		if got := readACL(name); !slices.Equal(got, list) {
			t.Errorf("%s has %v, want %v", name, got, list)
		}
	}
}

func TestAnACLStandsInForAnOwnerAndAGroupThatCannotBeKept(t *testing.T) {
	got := accessList(nil).movedTo(access{1, 2, 0o750}, access{user: 3, group: 4})
	want := accessList{
		{aclOwner, 7, aclNoID}, {aclNamedUser, 7, 1}, {aclGroup, 0, aclNoID}, {aclNamedGroup, 5, 2}, {aclMask, 7, aclNoID}, {aclOthers, 0, aclNoID},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

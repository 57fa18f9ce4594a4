package maintain

import (
	"context"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/storage"
	"github.com/laketune/laketune/internal/storage/storagetest"
	"github.com/laketune/laketune/internal/target"
)

// sourceAt makes a table with the expired files p=1/a and b, and an expired deletion vector.
func sourceAt(t *testing.T, folder string) *Table {
	table := Open(t, folder)
	table.WriteCommit(0, Features("+deletionVectors"), Metadata(), Remove("p=1/a", old, Vector("u", vectorID)), Remove("b", old))
	put(table, old, "p=1/a", "b", vectorFile)
	return table
}

func tableAt(t *testing.T, folder string, lines ...string) *Table {
	table := Open(t, folder)
	table.WriteCommit(0, append([]string{Features("+deletionVectors"), Metadata()}, lines...)...)
	return table
}

func amongNeighbours(t *testing.T, table *Table, options VacuumOptions) VacuumOptions {
	found, err := target.Options{}.One(table.Root)
	Must(t, err)
	found.Store = table.Store
	options.Neighbours = found.Neighbours
	return options
}

func TestACloneKeepsItsFilesUnderAnySpelling(t *testing.T) {
	for _, spelling := range []string{
		"file:ROOT/source/p=1/a", "file://ROOT/source/p%3D1/a", "ROOT/source/p=1/a", "../source/p=1/a", "file:ROOT/alias/p=1/a",
		"file:ROOT/renamed", "file:/another/mount/p=1/a", "dbfs:/mnt/source/p=1/a", "https://host/source/p=1/a?sig=x",
		"abfss://11111111-1111-1111-1111-111111111111@onelake.dfs.fabric.microsoft.com/22222222-2222-2222-2222-222222222222/Tables/source/p=1/a",
	} {
		for _, lite := range []bool{false, true} {
			root := filepath.ToSlash(t.TempDir())
			source := sourceAt(t, root+"/source")
			if os.Symlink("source", root+"/alias") != nil || os.Symlink("source/p=1/a", root+"/renamed") != nil {
				t.Skip("needs links")
			}
			clone := tableAt(t, root+"/clone", Add(strings.Replace(spelling, "ROOT", root, 1)))
			result := vacuum(t, source, amongNeighbours(t, source, VacuumOptions{Lite: lite}))
			Equal(t, spelling, remaining(source), "p=1/a")
			Equal(t, "kept", result.Kept, []Kept{{Holder{Clone, clone.Location()}, Total{1, 10}}})
			Equal(t, "deleted, and a hazard", []any{result.Tombstoned.Files, result.Hazard != ""}, []any{int64(2), true})
			Equal(t, "version of a second vacuum", vacuum(t, source, amongNeighbours(t, source, VacuumOptions{Lite: lite})).Version, nil)
		}
	}
}

func TestWhatACloneNeeds(t *testing.T) {
	for name, test := range map[string]struct {
		live func(t *testing.T, clone *Table, a string)
		want string
	}{
		"a deletion vector": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Add("own", Vector("p", strings.Replace(a, "p=1/a", vectorFile, 1))))
		}, vectorFile},
		"a file that it removed lately": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Remove(a, day))
			agreeClocks(clone)
		}, "p=1/a"},
		"not one that it removed long ago": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Add(a))
			clone.WriteCommit(2, Remove(a, old))
			agreeClocks(clone)
		}, ""},
		"unless its retention is long": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Metadata(fileRetentionKey+"=30 days"), Remove(a, old))
			agreeClocks(clone)
		}, "p=1/a"},
		"or its writer's clock is slow": {func(_ *testing.T, clone *Table, a string) { clone.WriteCommit(1, Remove(a, old)) }, "p=1/a"},
		"after its first commits are gone": {func(t *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Add(a))
			clone.WriteCommit(2, Add("own"))
			mustCheckpoint(t, clone, 0)
			clone.Delete(LogName(0, "json"), LogName(1, "json"))
		}, "p=1/a"},
		"with a feature that is unknown": {func(_ *testing.T, clone *Table, a string) { clone.WriteCommit(1, Features("+future"), Add(a)) }, "p=1/a"},
		"with a commit cut short":        {func(_ *testing.T, clone *Table, a string) { clone.WriteCommit(1, Add(a), `{"add":`) }, "p=1/a"},
		"with a damaged checkpoint": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, Add(a))
			clone.Write(LogName(1, "checkpoint.parquet"), "damaged")
		}, "p=1/a"},
		"with escaped slashes": {func(_ *testing.T, clone *Table, a string) {
			clone.WriteCommit(1, strings.ReplaceAll(Add(a), "/", `\/`))
		}, "p=1/a"},
		"not a file of the same name elsewhere": {func(t *testing.T, clone *Table, _ string) {
			other := Empty(t)
			put(other, old, "b")
			clone.WriteCommit(1, Add("file:"+other.Root+"/b"), Add("s3://bucket/t/p=2/a"))
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			source := sourceAt(t, root+"/source")
			test.live(t, tableAt(t, root+"/clone"), "file:"+source.Root+"/p=1/a")
			vacuum(t, source, amongNeighbours(t, source, VacuumOptions{}))
			Equal(t, "files", remaining(source), test.want)
		})
	}
}

func TestWhereClonesAreLookedFor(t *testing.T) {
	for _, test := range []struct {
		source, clone string
		found         bool
	}{
		{"Tables/dbo/t", "Tables/dev/c", true},
		{"Tables/t", "Tables/dev/c", true},
		{"Tables/dbo/t", "Tables/c", true},
		{"Files/x/t", "Tables/dbo/c", true},
		{"Files/x/t", "Files/x/c", true},
		{"x/t", "x/t/c", true},
		{"x/t", "y/c", false},
	} {
		root := t.TempDir()
		source := sourceAt(t, filepath.Join(root, test.source))
		tableAt(t, filepath.Join(root, test.clone), Add("file:"+source.Root+"/b"))
		result := vacuum(t, source, amongNeighbours(t, source, VacuumOptions{}))
		Equal(t, test.source+" and "+test.clone, len(result.Kept) == 1, test.found)
	}
}

func TestTheRunsTargetsAreSearchedTooAndEachNeighbourIsReadOnce(t *testing.T) {
	root := t.TempDir()
	first, second := sourceAt(t, root+"/x/first"), sourceAt(t, root+"/x/second")
	tableAt(t, root+"/y/clone", Add("file:"+first.Root+"/b"), Add("file:"+second.Root+"/b"))
	tables := target.Options{Filter: target.Filter{Exclude: target.Patterns{"clone"}}}.Discover(t.Context(), root)
	vacuum(t, first, VacuumOptions{Neighbours: tables[0].Neighbours})
	Must(t, os.RemoveAll(root+"/y"))
	vacuum(t, second, VacuumOptions{Neighbours: tables[1].Neighbours})
	Equal(t, "files", []string{remaining(first), remaining(second)}, []string{"b", "b"})

	vacuum(t, second, VacuumOptions{Neighbours: target.Options{}.Discover(t.Context(), root)[1].Neighbours})
	Equal(t, "files after another run", remaining(second), "")
}

func TestNeighboursAreNotReadWithNothingToDelete(t *testing.T) {
	root := t.TempDir()
	table := tableAt(t, root+"/t")
	tableAt(t, root+"/sibling")
	var once sync.Once
	table.Store = &storagetest.Faulty{Store: table.Store, Before: func(_, name string) {
		if strings.Contains(name, "sibling") {
			once.Do(func() { t.Error("read", name) })
		}
	}}
	vacuum(t, table, amongNeighbours(t, table, VacuumOptions{}))
}

// closedFolder fails every listing at or below a folder.
type closedFolder struct {
	storage.Store
	folder string
	err    error
}

func (c closedFolder) List(ctx context.Context, folder string, options storage.ListOptions) iter.Seq2[storage.Entry, error] {
	if strings.Contains(folder, c.folder) {
		return func(yield func(storage.Entry, error) bool) { yield(storage.Entry{}, c.err) }
	}
	return c.Store.List(ctx, folder, options)
}

func TestANeighbourThatCannotBeRead(t *testing.T) {
	for _, test := range []struct {
		parent, closed string
		err            error
		refused        bool
	}{
		{"plain", "/other", fs.ErrPermission, false},
		{"plain", "/other", storagetest.ErrInjected, true},
		{"plain", "/other/_delta_log", fs.ErrPermission, true},
		{"Tables", "/other", fs.ErrPermission, true},
	} {
		root := filepath.Join(t.TempDir(), test.parent)
		source := sourceAt(t, root+"/source")
		tableAt(t, root+"/other")
		source.Store = closedFolder{source.Store, test.closed, test.err}
		if test.refused {
			err := mustKeepAll(t, source, amongNeighbours(t, source, VacuumOptions{}), "other may be a shallow clone")
			Equal(t, "is a refusal", refusal.Is(err), true)
		}
		result := vacuum(t, source, amongNeighbours(t, source, VacuumOptions{UnsafeSkipUnreadable: test.refused}))
		Equal(t, "files and notes", []any{remaining(source), len(result.Notes)}, []any{"", 1})
	}
}

func TestADamagedNeighbourBlocksAVacuumOnlyIfItsStateIsUnknown(t *testing.T) {
	root := t.TempDir()
	source, other := sourceAt(t, root+"/source"), tableAt(t, root+"/other")
	other.WriteCommit(1, "garbage")
	Equal(t, "deleted", vacuum(t, source, amongNeighbours(t, source, VacuumOptions{DryRun: true})).FilesDeleted, 3)
	other.Write(LogName(1, "checkpoint.parquet"), "damaged")
	other.Delete(LogName(0, "json"))
	_ = mustKeepAll(t, source, amongNeighbours(t, source, VacuumOptions{}), "other may be a shallow clone")
}

func TestAHeldFileWithinRetentionIsAHazard(t *testing.T) {
	root := t.TempDir()
	source := sourceAt(t, root+"/source")
	source.WriteCommit(1, Remove("soon", 7*day-time.Minute))
	tableAt(t, root+"/clone", Add("file:"+source.Root+"/soon"))
	result := vacuum(t, source, amongNeighbours(t, source, VacuumOptions{DryRun: true}))
	Equal(t, "kept, and a hazard", []any{len(result.Kept), result.Hazard != ""}, []any{0, true})
}

func TestFilesThatAManifestNamesAreKept(t *testing.T) {
	for _, lite := range []bool{false, true} {
		table := sourceAt(t, t.TempDir())
		table.Write("_symlink_format_manifest/p=1/manifest", "s3a://bucket/t/p=1/a\n")
		result := vacuum(t, table, VacuumOptions{Lite: lite})
		Equal(t, "files", remaining(table), "_symlink_format_manifest/p=1/manifest p=1/a")
		Equal(t, "holder", result.Kept[0].Kind, SymlinkManifest)
	}
}

func TestIcebergMetadataThatCannotBeReadKeepsEverythingUnlessItIsVirtual(t *testing.T) {
	table := sourceAt(t, t.TempDir())
	table.Write("metadata/v1.metadata.json", "{}")
	result := vacuum(t, table, VacuumOptions{})
	Equal(t, "deleted and kept", []any{result.FilesDeleted, result.Kept[0].Kind, result.Kept[0].Files}, []any{int64(0), IcebergMetadata, int64(3)})
	table.Write("metadata/latest_conversion_log.txt", "")
	Equal(t, "deleted", vacuum(t, table, VacuumOptions{}).FilesDeleted, 3)
}

func TestAnIndexGoesWithItsDataFile(t *testing.T) {
	index := func(folder, name string) string { return folder + "_delta_index/" + name + ".index.v1.parquet" }
	for lite, want := range map[bool][]string{
		false: {index("", "live"), "live", index("p/", "recent"), "p/recent"},
		true:  {index("", "gone"), index("", "live"), "live", index("p/", "recent"), "p/recent"},
	} {
		table := New(t, Legacy, Metadata(), Add("live"), Remove("p/dead", old), Remove("p/recent", day))
		put(table, old, "live", "p/dead", "p/recent", index("", "live"), index("", "gone"), index("p/", "dead"), index("p/", "recent"))
		vacuum(t, table, VacuumOptions{Lite: lite})
		Equal(t, "files", remaining(table), strings.Join(want, " "))
	}
}

func TestAFileThatIsLiveUnderAnySpellingIsKept(t *testing.T) {
	for _, test := range []struct{ added, removed, stored string }{
		{"c=Zü/a", "c=Z%C3%BC/a", "c=Zü/a"},
		{"c=Z%C3%BC/a", "c=Zü/a", "c=Zü/a"},
		{"./c/a", "c/a", "c/a"},
		{"c=a%20b/a", "c=a%2520b/a", "c=a%20b/a"},
		{"c=a%2520b/a", "c=a%20b/a", "c=a b/a"},
	} {
		for _, lite := range []bool{false, true} {
			table := New(t, Legacy, Metadata(), Add(test.added))
			table.WriteCommit(1, Remove(test.removed, old))
			put(table, old, test.stored)
			agreeClocks(table)
			_, _ = Vacuum(t.Context(), table.Table, VacuumOptions{Lite: lite}) // A full one fails if it misses the live file.
			Equal(t, test.added, remaining(table), test.stored)
		}
	}
}

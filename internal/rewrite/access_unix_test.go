//go:build unix

package rewrite_test

import (
	"net/url"
	"os"
	"path"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/rewrite"
)

func TestAPartitionThatMovesKeepsItsPermissions(t *testing.T) {
	table := New(t, Legacy, MetadataOf(Struct(Column("id", "long"), Column("city", "string"), Column("day", "integer")), []string{"city", "day"}))
	modes := map[string][3]os.FileMode{"New York": {0o700, 0o755, 0o644}, "San Jose": {0o755, 0o750, 0o640}}
	var bins [][]delta.Add
	for city, mode := range modes {
		values := map[string]*string{"city": &city, "day": new("1")}
		staged, err := rewrite.Stage(t.Context(), table.Latest(), []rewrite.NewFile{{PartitionValues: values, Rows: [][]any{{1}}}})
		Must(t, err)
		file, folder := staged.Adds[0], "city="+city+"/day=1"
		table.Write(folder+"/a", table.Read(file.Path))
		Must(t, os.RemoveAll(table.Path(path.Dir(path.Dir(file.Path)))))
		for i, name := range []string{path.Dir(folder), folder, folder + "/a"} {
			Must(t, os.Chmod(table.Path(name), mode[i]))
		}
		file.Path = (&url.URL{Path: folder + "/a"}).EscapedPath()
		_, err = table.Latest().Commit(t.Context(), staged)
		Must(t, err)
		bins = append(bins, []delta.Add{*file})
	}
	result, err := rewrite.Run(t.Context(), Open(t, table.Root).Latest(), bins, rewrite.Options{})
	Must(t, err)
	Equal(t, "new files", len(result.Added), len(modes))
	for _, file := range result.Added {
		var got [3]os.FileMode
		for i, name := range []string{path.Dir(path.Dir(file.Path)), path.Dir(file.Path), file.Path} {
			info, err := os.Stat(table.Path(name))
			Must(t, err)
			got[i] = info.Mode().Perm()
		}
		Equal(t, file.Path, got, modes[*file.PartitionValues["city"]])
	}
}

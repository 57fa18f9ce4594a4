package symlink

import (
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

const (
	rewritten = Folder + "/p=Zü a%3Ab/manifest"
	untouched = Folder + "/p=__HIVE_DEFAULT_PARTITION__/manifest"
	value     = `"partitionValues":{"p":"Zü a:b"}`
)

// compacted makes a table in which the file "x y/new" has replaced a and b, and returns the call that follows that.
func compacted(t *testing.T, properties ...string) (*Table, func(delta.Table)) {
	table := New(t, Legacy, MetadataOf(Struct(Column("p", "string"), Column("id", "long")), []string{"p"}, properties...),
		Add("a", value), Add("b", value), Add("large", value), Add("null", `"partitionValues":{"p":null}`))
	snapshot, before := table.Latest(), table.Live()
	table.WriteCommit(1, Remove("a", 0), Remove("b", 0), Add("x%20y/new", value))
	added := table.Live()[2]
	return table, func(via delta.Table) {
		snapshot.Table = via
		Must(t, Follow(t.Context(), snapshot, table.Location(), []delta.Add{*before[0], *before[1]}, []delta.Add{*added}))
	}
}

func manifestOf(folder, names string) (text string) {
	for name := range strings.SplitSeq(names, ",") {
		text += folder + "/" + name + "\n"
	}
	return text
}

func TestAManifestFollowsARewrite(t *testing.T) {
	const enabled = enabledProperty + "=true"
	for name, test := range map[string]struct{ property, folder, before, newFolder, after string }{
		"current":                          {"", "file:ROOT", "a,b,large", "file:ROOT", "large,x y/new"},
		"older, with all replaced files":   {"", "file://ROOT", "a,b", "file://ROOT", "x y/new"},
		"older, with some":                 {"", "file:ROOT", "a,large", "file:ROOT", "a,large"},
		"of a copy":                        {"", "file:/original", "a,b,large", "file:/original", "a,b,large"},
		"automatic and behind":             {enabled, "ROOT", "a", "ROOT", "large,x y/new"},
		"automatic, of a copy":             {enabled, "file:/original", "a,b,large", "file:ROOT", "large,x y/new"},
		"automatic, read by another route": {enabled, "s3://bucket/t", "a,b,large", "s3://bucket/t", "a,b,large"},
	} {
		table, follow := compacted(t, test.property)
		table.Write(rewritten, manifestOf(strings.Replace(test.folder, "ROOT", table.Root, 1), test.before))
		table.Write(untouched, "as it was")
		follow(table.Table)
		Equal(t, name, table.Read(rewritten), manifestOf(strings.Replace(test.newFolder, "ROOT", table.Root, 1), test.after))
		Equal(t, "the other partition", table.Read(untouched), "as it was")
	}
}

func TestAManifestStaysInTheFolderThatDeltaRSGaveIt(t *testing.T) {
	const escaped = Folder + "/p=Z%C3%BC%20a%3Ab/manifest"
	table, follow := compacted(t, enabledProperty+"=true")
	table.Write(escaped, manifestOf(table.Root, "a,b,large"))
	follow(table.Table)
	Equal(t, "manifest", table.Read(escaped), manifestOf(table.Root, "large,x y/new"))
	Equal(t, "manifests", len(table.Names(Folder)), 1)
}

func TestTheFirstManifestsAreWrittenOnlyUnderTheProperty(t *testing.T) {
	table, follow := compacted(t)
	follow(table.Table)
	Equal(t, "files", len(table.Names("")), 2)

	table, follow = compacted(t, enabledProperty+"=true")
	follow(table.Table)
	Equal(t, "manifests", table.Read(rewritten)+table.Read(untouched), manifestOf("file:"+table.Root, "large,x y/new,null"))
}

func TestACommitDuringTheUpdateIsNotLost(t *testing.T) {
	table, follow := compacted(t, enabledProperty+"=true")
	table.Write(rewritten, manifestOf(table.Root, "a,b,large"))
	follow(table.Via(&storagetest.Faulty{Store: table.Store, Before: func(method, _ string) {
		if method == "Replace" {
			table.WriteCommit(2, Add("appended", value))
		}
	}}))
	Equal(t, "manifest", table.Read(rewritten), manifestOf(table.Root, "appended,large,x y/new"))
}

func TestNoManifestComesToShowDeletedRows(t *testing.T) {
	table, follow := compacted(t, enabledProperty+"=true")
	table.WriteCommit(2, Add("masked", value, Vector("i", "x")))
	table.Write(rewritten, manifestOf(table.Root, "a,b,large"))
	follow(table.Table)
	Equal(t, "manifest", table.Read(rewritten), manifestOf(table.Root, "a,b,large"))
}

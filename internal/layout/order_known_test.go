package layout

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

// orderTestSchema has a column without statistics, a partition column and names that need quoting.
func orderTestSchema(t *testing.T) *delta.Snapshot {
	schema := dt.Struct(
		dt.Column("a", "long"), dt.Column("b", "long"), dt.Column("x.y", "long"), dt.Column("s", dt.Struct(dt.Column("n", "long"))),
		dt.Column("unindexed", "long"), dt.Column("p", "string"))
	return dt.New(t, dt.Legacy, dt.MetadataOf(schema, []string{"p"}, "delta.dataSkippingNumIndexedCols=4")).Latest()
}

func TestOrdersKnownFromTagsAndCommits(t *testing.T) {
	snapshot := orderTestSchema(t)
	ours := func(columns string, millis int64) delta.Add {
		return newFile("f", 1, inPartition("x"), tagged("LAKETUNE_SORTED_BY", columns), modifiedAt(millis))
	}
	cube := func(columns string, traits ...trait) []delta.Add {
		return newFiles("f", 1, 1, append(traits, inPartition("x"), tagged("ZCUBE_ZORDER_BY", columns))...)
	}
	zOrder := func(columns string) delta.Commit {
		return delta.Commit{
			Info:     `{"operationParameters":{"zOrderBy":` + dt.JSON(columns) + `}}`,
			ZOrdered: []*delta.Add{new(newFile("z", 1, inPartition("x")))},
		}
	}
	for _, test := range []struct {
		name    string
		files   []delta.Add
		commits []delta.Commit
		want    []string
	}{
		{name: "no clue", files: newFiles("f", 1, 1, inPartition("x"))},
		{name: "laketune's tag", files: []delta.Add{ours(`[["b"],["s","n"]]`, 1)}, want: []string{"b", "s.n"}},
		{name: "the newest file decides", files: []delta.Add{ours(`[["a"]]`, 1), ours(`[["b"]]`, 3), ours(`[["a"]]`, 2)}, want: []string{"b"}},
		{name: "a dropped column leaves", files: []delta.Add{ours(`[["gone"],["a"]]`, 1)}, want: []string{"a"}},
		{name: "a column without statistics leaves", files: []delta.Add{ours(`[["unindexed"],["a"]]`, 1)}, want: []string{"a"}},
		{name: "a damaged tag", files: []delta.Add{ours(`[[`, 1)}},
		{name: "Spark's tag", files: cube(`["a","s.n"]`), want: []string{"a", "s.n"}},
		{name: "an unquoted name with a dot", files: cube(`["x.y"]`), want: []string{"`x.y`"}},
		{name: "a file of a former clustering", files: cube(`["a"]`, withProvider("liquid"))},
		{name: "Spark's commit", commits: []delta.Commit{zOrder(`["b"]`)}, want: []string{"b"}},
		{name: "the later commit decides", commits: []delta.Commit{zOrder(`["b"]`), zOrder(`["a"]`)}, want: []string{"a"}},
		{name: "a tag outranks a commit", files: cube(`["a"]`), commits: []delta.Commit{zOrder(`["b"]`)}, want: []string{"a"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var clues OrderClues
			for i := range test.files {
				clues.Observe(&test.files[i])
			}
			orders, err := clues.Orders(snapshot, test.commits)
			dt.Must(t, err)
			dt.Equal(t, "the partition's order", orders.Of(partitionKey("x")).Names(), test.want)
			dt.Equal(t, "a new partition's order", orders.Of(partitionKey("new")).Names(), test.want)
			dt.Equal(t, "mixed", orders.Mixed(), false)
		})
	}
}

func TestClusteringColumnsOutrankTags(t *testing.T) {
	domain := `{"domainMetadata":` + dt.JSON(delta.ClusteringDomain([][]string{{"b"}})) + `}`
	metadata := dt.MetadataOf(dt.Struct(dt.Column("a", "long"), dt.Column("b", "long")), nil)
	snapshot := dt.New(t, dt.Features("clustering", "domainMetadata"), metadata, domain).Latest()
	var clues OrderClues
	clues.Observe(new(newFile("f", 1, sortedBy(orderOf(false, "a"), "run"))))

	orders, err := clues.Orders(snapshot, nil)
	dt.Must(t, err)
	dt.Equal(t, "columns", orders.Of("").Names(), []string{"b"})
	dt.Equal(t, "liquid", orders.Table.Liquid, true)
}

func TestWhichFilesAreInAnOrder(t *testing.T) {
	zOrder, liquid := orderOf(false, "a", "b"), orderOf(true, "a", "b")
	for _, test := range []struct {
		name          string
		order         *Order
		file          trait
		holds, awaits bool
	}{
		{"the same columns", zOrder, sortedBy(zOrder, "run"), true, false},
		{"another sequence", zOrder, sortedBy(orderOf(false, "b", "a"), "run"), true, false},
		{"fewer columns", zOrder, sortedBy(orderOf(false, "a"), "run"), false, true},
		{"Spark's tag", zOrder, tagged("ZCUBE_ZORDER_BY", `["b","a"]`), true, false},
		{"clustered", liquid, sortedBy(liquid, "run"), true, false},
		{"Z-ordered but not clustered", liquid, sortedBy(zOrder, "run"), false, true},
		{"clustered by earlier columns", liquid, sortedBy(orderOf(true, "c"), "run"), false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			file := newFile("f", 1, test.file)
			dt.Equal(t, "Holds", test.order.Holds(&file), test.holds)
			dt.Equal(t, "Awaits", test.order.Awaits(&file), test.awaits)
		})
	}
}

func TestInheritCopiesOnlyTheSortTags(t *testing.T) {
	from := newFile("old", 1, sortedBy(orderOf(true, "a"), "run"), tagged(TargetTag, "100"))
	file := newFile("new", 1)
	Inherit(&file, &from)
	dt.Equal(t, "provider", file.ClusteringProvider, "liquid")
	dt.Equal(t, "tags", file.Tags, map[string]string{
		"LAKETUNE_SORTED_BY": `[["a"]]`, "LAKETUNE_SORT_RUN": "run", "ZCUBE_ZORDER_BY": `["a"]`, "ZCUBE_ID": "run",
	})
}

func TestColumnsThatCannotBeSortedBy(t *testing.T) {
	snapshot := orderTestSchema(t)
	for columns, cause := range map[string]string{
		"p":           "partition column",
		"unindexed":   "no statistics",
		"s":           "no minimum and maximum",
		"gone":        "no column gone",
		"x.y":         "write `x.y`",
		"a,A":         "named twice",
		"a,b,c,d,s.n": "5 columns",
	} {
		t.Run(columns, func(t *testing.T) {
			paths, err := delta.ParseColumnList(columns)
			dt.Must(t, err)
			_, err = OrderBy(snapshot, paths)
			dt.Fails(t, err, cause)
		})
	}
}

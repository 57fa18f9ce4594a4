package layout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestBinsOfUnsortedPartitions(t *testing.T) {
	vOrdered := tagged("VORDER", "true")
	for _, test := range []struct {
		name      string
		files     []delta.Add
		want      string
		leftAlone map[Class]Tally
	}{
		{name: "one small file", files: []delta.Add{newFile("a", 10), newFile("large", 100)}},
		{name: "one file with deleted rows", files: []delta.Add{newFile("a", 100, withDeleted(100))}, want: "a"},
		{
			name:  "oldest first, then by path",
			files: []delta.Add{newFile("a", 10, modifiedAt(2)), newFile("c", 10, modifiedAt(1)), newFile("b", 10, modifiedAt(1))},
			want:  "b c a",
		},
		{
			name: "partitions are never mixed",
			files: slices.Concat(
				newFiles("y", 2, 10, inPartition("y")), newFiles("x", 2, 10, inPartition("x")), newFiles("z", 1, 10, inPartition("z"))),
			want: "x00 x01 | y00 y01",
		},
		{
			name:      "other classes are only counted",
			files:     slices.Concat(newFiles("a", 2, 10), newFiles("v", 3, 10, vOrdered), newFiles("c", 2, 20, withProvider("other"))),
			want:      "a00 a01",
			leftAlone: map[Class]Tally{VOrdered: {Files: 3, Bytes: 30}, Clustered: {Files: 2, Bytes: 40}},
		},
		{name: "one small file of each class", files: []delta.Add{newFile("a", 10), newFile("v", 10, vOrdered)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			bins, leftAlone := Rules{Target: 100}.Bins(test.files)
			dt.Equal(t, "bins", formatBins(bins), test.want)
			if !maps.Equal(leftAlone, test.leftAlone) {
				t.Errorf("left alone %v, want %v", leftAlone, test.leftAlone)
			}
		})
	}
}

// A bin holds eight targets of input, here 20 files. A remainder under two targets, 5 files, joins its neighbour.
func TestBinSizes(t *testing.T) {
	for files, want := range map[int][]int{20: {20}, 24: {24}, 25: {20, 5}, 44: {20, 24}, 45: {20, 20, 5}} {
		bins, _ := Rules{Target: 100}.Bins(newFiles("f", files, 40))
		var got []int
		for _, bin := range bins {
			got = append(got, len(bin))
		}
		dt.Equal(t, fmt.Sprint("bins of ", files, " files"), got, want)
	}
}

func TestBinsOfSortedPartitions(t *testing.T) {
	zOrder, liquid := orderOf(false, "a"), orderOf(true, "a")
	sorted := sortedBy(zOrder, "old")
	cube := newFiles("c", 2, 10, withProvider("liquid"), tagged("ZCUBE_ZORDER_BY", `["a"]`), tagged("ZCUBE_ID", "1"))
	otherColumns := []delta.Add{newFile("old", 100, sortedBy(orderOf(true, "b"), "old"))}
	for _, test := range []struct {
		name  string
		order *Order
		rules Rules
		files []delta.Add
		want  string
	}{
		{"a compaction leaves a large unsorted file", zOrder, Rules{}, []delta.Add{newFile("new", 100)}, ""},
		{"a compaction merges small files", zOrder, Rules{}, append(newFiles("s", 2, 10, sorted), newFile("large", 100, sorted)), "s00 s01"},
		{"a sort takes a single unsorted file", zOrder, Rules{Sorting: SortNew}, []delta.Add{newFile("new", 100)}, "new"},
		{"a second sort takes nothing", zOrder, Rules{Sorting: SortNew}, newFiles("s", 3, 100, sorted), ""},
		{"a full sort takes sorted files", zOrder, Rules{Sorting: SortAll, Run: "new"}, newFiles("s", 2, 100, sorted), "s00 s01"},
		{"a full sort leaves its own output", zOrder, Rules{Sorting: SortAll, Run: "old"}, newFiles("s", 2, 100, sorted), ""},
		{"large files lose deleted rows separately", zOrder, Rules{}, newFiles("d", 2, 100, sorted, withDeleted(100)), "d00 | d01"},
		{"earlier clustering columns wait", liquid, Rules{Sorting: SortNew}, otherColumns, ""},
		{"earlier clustering columns in a full sort", liquid, Rules{Sorting: SortAll}, otherColumns, "old"},
		{"Spark's single cube counts as finished", liquid, Rules{Sorting: SortNew, LeavesCubes: true}, cube, ""},
		{"Spark's single cube is merged on request", liquid, Rules{Sorting: SortNew}, cube, "c00 c01"},
		{"one sort covers at most 150 GiB", zOrder, Rules{Sorting: SortNew}, newFiles("n", 4, 50<<30), "n00 n01 n02 | n03"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.rules.Target = 100
			test.rules.Orders = Orders{Table: test.order}
			bins, _ := test.rules.Bins(test.files)
			dt.Equal(t, "bins", formatBins(bins), test.want)
		})
	}
}

func TestASingleSortedFileIsNotSortedAgain(t *testing.T) {
	order := orderOf(false, "a")
	rules := Rules{Orders: Orders{Table: order}, Sorting: SortNew}
	dt.Equal(t, "one sorted file", rules.OrderFor(newFiles("s", 1, 100, sortedBy(order, "old"))), nil)
	dt.Equal(t, "two sorted files", rules.OrderFor(newFiles("s", 2, 100, sortedBy(order, "old"))), order)
	dt.Equal(t, "one unsorted file", rules.OrderFor(newFiles("n", 1, 100)), order)
	dt.Equal(t, "no order", Rules{}.OrderFor(newFiles("n", 2, 100)), nil)
}

func TestNarrowDropsBinsThatAreNotWorthRewriting(t *testing.T) {
	sortNew := Rules{Target: 100, Orders: Orders{Table: orderOf(false, "a")}, Sorting: SortNew}
	for _, test := range []struct {
		name       string
		rules      Rules
		kept, want string
	}{
		{"two files", Rules{Target: 100}, "f00 f02", "f00 f02"},
		{"one file", Rules{Target: 100}, "f01", ""},
		{"one file to sort", sortNew, "f01", "f01"},
		{"no file to sort", sortNew, "", ""},
	} {
		keep := func(file *delta.Add) bool { return strings.Contains(test.kept, file.Path) }
		dt.Equal(t, test.name, formatBins(test.rules.Narrow([][]delta.Add{newFiles("f", 3, 10)}, keep)), test.want)
	}
}

func TestEstimateLeavesOutDeletedRows(t *testing.T) {
	bins := [][]delta.Add{
		newFiles("half", 4, 100, withDeleted(500)),                  // 200 live bytes
		newFiles("unknown", 3, 100, withDeleted(500), withRows(-1)), // all 300 count
	}
	dt.Equal(t, "estimate", Estimate(bins, 100), Merge{Tally: Tally{Files: 7, Bytes: 700}, Outputs: 5})
}

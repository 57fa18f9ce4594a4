package layout

import (
	"fmt"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	dt "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestEachPartitionKeepsItsOwnZOrder(t *testing.T) {
	table := dt.New(t, dt.Legacy, dt.MetadataOf(dt.Struct(dt.Column("a", "long"), dt.Column("b", "long"), dt.Column("p", "string")), []string{"p"}))
	for i, column := range []string{"a", "b"} {
		table.WriteCommit(int64(i+1),
			fmt.Sprintf(`{"commitInfo":{"timestamp":%d,"operation":"OPTIMIZE","operationParameters":{"zOrderBy":%s}}}`, i+1, dt.JSON(`["`+column+`"]`)),
			dt.Add(column, `"partitionValues":{"p":"`+column+`"}`))
	}
	snapshot := table.Latest()
	orders, err := new(OrderClues).Orders(snapshot, snapshot.Commits)
	dt.Must(t, err)
	for _, file := range table.Live() {
		order := orders.Of(file.PartitionKey())
		dt.Equal(t, "order", fmt.Sprint(order.Names(), order.Holds(file)), "["+file.Path+"] true")
	}
	dt.Equal(t, "a new partition's order", fmt.Sprint(orders.Of("new").Names(), orders.Mixed()), "[b] true")
}

func TestAFileThatWillShrinkJoinsTheSmallOnes(t *testing.T) {
	order := newOrder([]Column{{[]string{"a"}, []string{"a"}, delta.Long}}, false)
	files := []delta.Add{{Path: "small", Size: 10}, {Path: "emptied", Size: 200, NumRecords: 100, DeletionVector: &delta.DeletionVector{Cardinality: 90}}}
	for i := range files {
		files[i].Tags = map[string]string{}
		order.Mark(&files[i], "run")
	}
	bins, _ := Rules{Target: testTarget, Orders: Orders{Table: order}}.Bins(files)
	dt.Equal(t, "files in the first bin", len(bins[0]), 2)
}

package delta

import (
	"fmt"
	"io"
	"testing"

	"github.com/laketune/laketune/internal/parquet"
)

func wideLayout(t *testing.T) *actionLayout {
	wide := groupNode("wide")
	for i := range 1000 {
		wide.Children = append(wide.Children, leafNode(fmt.Sprint("c", i), Long))
	}
	layout, err := new(Snapshot).newActionLayout(checkpointForm{checkpointStats: checkpointStats{asJSON: true}}, []*parquet.Node{wide})
	if err != nil {
		t.Fatal(err)
	}
	return layout
}

func TestFewBatchesLagHoweverFewRowsEachHas(t *testing.T) {
	layout := wideLayout(t)
	writer := layout.newWriter(io.Discard, nil)
	defer writer.abandon()
	var stats parquet.Page
	stats.Reset(layout.stats.Column)
	stats.Add(layout.stats.Column, 0, layout.stats.MaxDef, []byte("{}"))
	for range 200 {
		if err := writer.writeWithStats(layout.shredWithoutStats(storedBatch{files: []fileAction{{}}}), &stats); err != nil {
			t.Fatal(err)
		}
		if len(writer.lagging) > 50 {
			t.Fatalf("%d batches of a thousand columns lag", len(writer.lagging))
		}
	}
}

func TestOnlySmallBatchesAreShreddedEarly(t *testing.T) {
	for rows, want := range map[int]bool{100: true, 10_000: false} {
		layout, early := wideLayout(t), false
		layout.shredders.New = func() any { early = true; return new(shredder) }
		batch := layout.shredEarly(storedBatch{files: make([]fileAction, rows)})
		if early != want {
			t.Errorf("%d rows are shredded early: %v", rows, early)
		}
		if got := batch().rows; got != rows {
			t.Errorf("a batch of %d rows has %d", rows, got)
		}
	}
}

package facts

import (
	"context"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/layout"
)

// measureSkipping reads all statistics, in a second pass, but only if the table has an order or the user named columns.
func (t *Table) measureSkipping(ctx context.Context, clues *layout.OrderClues) error {
	orders, err := clues.Orders(t.Snapshot, t.History.Commits)
	if err != nil {
		t.note("File skipping was not measured: %s", err)
	}
	t.Order, t.MeasuredOrder, t.MixedOrders = orders.Table, orders.Table, orders.Mixed()
	if t.Choices.FilterColumns != "" {
		paths, err := delta.ParseColumnList(t.Choices.FilterColumns)
		if err != nil {
			return err
		}
		named, unusable := layout.OrderByUsable(t.Snapshot, paths)
		for _, err := range unusable {
			t.note("A filter column was left out: %s.", err)
		}
		if named != nil && !t.Order.SameColumns(named) {
			t.MeasuredOrder = named
		}
	}
	if t.MeasuredOrder == nil || t.Files == 0 {
		return nil
	}
	gauge := layout.NewSkippingGauge(t.MeasuredOrder, t.Files)
	observe := gauge.Observe
	if t.MixedOrders && t.MeasuredOrder == t.Order {
		t.note("Partitions are sorted by different columns. File skipping was measured only for the latest.")
		observe = func(file *delta.Add) {
			if own := orders.Of(file.PartitionKey()); own == t.Order || own.SameColumns(t.Order) {
				gauge.Observe(file)
			}
		}
	}
	if _, err := Sum(ctx, t.Snapshot, delta.AllFields, observe); err != nil {
		return err
	}
	t.Skipping = new(gauge.Skipping(t.TargetSize))
	return nil
}

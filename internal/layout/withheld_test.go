package layout

import (
	"testing"

	"github.com/laketune/laketune/internal/delta"
)

func TestWithheldBoundsAreNoReasonToSort(t *testing.T) {
	order := newOrder([]Column{{Logical: []string{"x"}, Physical: []string{"x"}, Kind: delta.Long}}, false)
	for _, test := range []struct {
		stats    string
		withheld bool
		unsorted int64
	}{
		{"", false, 1},
		{"", true, 0},
		{`{"minValues":{"x":1},"maxValues":{"x":2}}`, true, 1}, // Only another column's are withheld.
	} {
		file := &delta.Add{Size: 1, NumRecords: -1, Stats: test.stats}
		if test.withheld {
			MarkWithheld(file, 2)
		}
		gauge := NewSkippingGauge(order, 1)
		gauge.Observe(file)
		if got := gauge.Skipping(1).Unsorted.Files; got != test.unsorted {
			t.Errorf("%+v: %d files are to be sorted", test, got)
		}
	}
}

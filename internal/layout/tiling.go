package layout

import (
	"math"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet/curve"
)

const (
	// layerShare is the share of the target that files aim at while they lie over others. They are wider than the rest,
	// so each further file narrows them more.
	layerShare = 0.75
	// firstColumnLead is how many times as finely a Z-order of two columns divides the first. Spark's favours it too,
	// since it has the leading bit, and whoever comes from there should lose on neither column.
	firstColumnLead = 2
	// With fewer files, a strip cannot be cut into a whole number of them that are near their size.
	leastStripFiles = 16
	// Files of fewer rows shrink so much when merged that their size does not tell how many will be written.
	leastTellingRows = 1000
)

// Tiling is how a sorted bin is cut into files.
type Tiling struct {
	// Aim is the size of the files.
	Aim int64
	// Strips is nil where the rows follow the Hilbert curve.
	Strips *curve.Strips
}

// TilingFor takes a bin that is sorted.
func (r Rules) TilingFor(bin []delta.Add, target int64) Tiling {
	order := r.Orders.Of(bin[0].PartitionKey())
	var settled, tiny int64
	for i := range bin {
		file := &bin[i]
		if !r.mustSort(order, file) && order.Holds(file) && file.Size >= SmallBelow(target) {
			settled += file.Size
		}
		if file.NumRecords < leastTellingRows {
			tiny += file.Size
		}
	}
	tiling, bytes := Tiling{Aim: target}, tally(bin).Bytes
	if 2*settled > bytes {
		tiling.Aim = int64(layerShare * float64(target))
	}
	if files := float64(LiveBinBytes(bin)) / float64(tiling.Aim); order.favoursFirst() && files >= leastStripFiles && 2*tiny < bytes {
		tiling.Strips = curve.StripsFor(files, firstColumnLead)
	}
	return tiling
}

func (o *Order) favoursFirst() bool { return len(o.Columns) == 2 && !o.Liquid }

var evenWeights, leadingWeights = weights{1, 1, 1, 1}, weights{math.Sqrt(firstColumnLead), 1 / math.Sqrt(firstColumnLead)}

func (o *Order) weights() *weights {
	if o.favoursFirst() {
		return &leadingWeights
	}
	return &evenWeights
}

// widthOf is what a sort into some files leaves each of them of one column, when so many columns vary.
func (o *Order) widthOf(column int, files float64, varying int) float64 {
	if varying == len(o.Columns) && files >= leastStripFiles {
		return sortedWidth(files, varying) / o.weights()[column]
	}
	return sortedWidth(files, varying)
}

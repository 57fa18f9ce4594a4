package layout

import (
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/laketune/laketune/internal/delta"
)

const (
	// RangeShare is how much of a column's values the range filter asks for.
	RangeShare = 0.05
	// nearlyAll is the chance of a tie from which a column counts as constant.
	nearlyAll = 0.99
	// maxMeasuredFiles is about how many files stand for a larger table.
	maxMeasuredFiles = 50_000
)

// Skipping is how well the statistics in the log let a filter skip files. It is an estimate, made within each
// partition and weighted by bytes.
type Skipping struct {
	Columns []ColumnSkipping `json:"columns"`
	// Unsorted counts the files that have yet to be sorted.
	Unsorted Tally `json:"unsorted"`
	// Fresh says that each partition was sorted in one run, which another could not better.
	Fresh bool `json:"-"`
}

// ColumnSkipping is about filters on one column.
type ColumnSkipping struct {
	Column string `json:"column"`
	// Depth is the number of files whose bounds hold a value.
	Depth float64 `json:"overlap_depth"`
	// PointShare and RangeShare are the shares of the bytes that a filter on one value, or on a range, must read.
	PointShare float64 `json:"point_share"`
	RangeShare float64 `json:"range_share"`
	// SortedShare is the PointShare of a perfect sort into as many files, and TargetShare of one at the target size.
	SortedShare float64 `json:"sorted_point_share"`
	TargetShare float64 `json:"-"`

	// tieShare is the chance that two rows are equal in the column.
	tieShare float64
}

// Constant reports whether the column has one value or none in each partition, so that sorting changes nothing.
func (c ColumnSkipping) Constant() bool { return c.PointShare == 0 || c.tieShare > nearlyAll }

// SkippingGauge measures a stream of files.
type SkippingGauge struct {
	order      *Order
	extentOf   func(*delta.Add) extent
	oneIn      uint64
	partitions map[string]*gaugedPartition
	unsorted   Tally
	layered    bool
}

type gaugedPartition struct {
	Tally
	sample []extent
	run    string
}

// NewSkippingGauge takes the number of files to expect.
func NewSkippingGauge(order *Order, files int64) *SkippingGauge {
	return &SkippingGauge{
		order: order, extentOf: order.extentReader(), oneIn: uint64(files/maxMeasuredFiles + 1), partitions: map[string]*gaugedPartition{},
	}
}

// Observe takes a live file with its statistics and tags. It passes over a file whose statistics are withheld, which
// no sort would let a reader skip.
func (g *SkippingGauge) Observe(file *delta.Add) {
	if g.order.cannotNarrow(file) {
		return
	}
	key := file.PartitionKey()
	partition := g.partitions[key]
	if partition == nil {
		partition = &gaugedPartition{run: g.order.runOf(file)}
		g.partitions[key] = partition
	}
	if partition.Count(file.Size); xxh3.HashString(file.Path)%g.oneIn == 0 {
		partition.sample = append(partition.sample, g.extentOf(file))
	}
	g.layered = g.layered || !g.order.Holds(file) || g.order.runOf(file) != partition.run
	if g.order.Awaits(file) && ClassOf(file) != Clustered {
		g.unsorted.Count(file.Size)
	}
}

// Skipping leaves out booleans and binaries, by whose bounds Spark skips no file.
func (g *SkippingGauge) Skipping(target int64) Skipping {
	sums := make([]ColumnSkipping, len(g.order.Columns))
	var total float64
	for _, partition := range g.partitions {
		if len(partition.sample) > 0 {
			partition.addTo(sums, g.order, target)
			total += float64(partition.Bytes)
		}
	}
	skipping := Skipping{Columns: []ColumnSkipping{}, Unsorted: g.unsorted, Fresh: !g.layered}
	mean := func(sum float64) float64 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(sum/max(total, 1), 'g', 4, 64), 64)
		return rounded
	}
	for c, column := range g.order.Columns {
		if sum := sums[c]; column.Kind != delta.Boolean && column.Kind != delta.Binary {
			skipping.Columns = append(skipping.Columns, ColumnSkipping{
				column.String(), mean(sum.Depth), mean(sum.PointShare), mean(sum.RangeShare), mean(sum.SortedShare), mean(sum.TargetShare),
				mean(sum.tieShare),
			})
		}
	}
	return skipping
}

// addTo adds the partition's figures, multiplied by its bytes.
func (p *gaugedPartition) addTo(sums []ColumnSkipping, order *Order, target int64) {
	boxes, ties := order.boxes(p.sample)
	var sampled float64
	for _, file := range p.sample {
		sampled += float64(file.size)
	}
	bytes, files, varying := float64(p.Bytes), float64(p.Files), 0
	for c := range sums {
		if ties[c] < nearlyAll && slices.ContainsFunc(p.sample, func(file extent) bool { return !file.bounds[c].empty }) {
			varying++
		}
	}
	for c := range sums {
		sum := &sums[c]
		for i, file := range p.sample {
			side, weight := boxes[i][c], bytes*float64(file.size)/max(sampled, 1)
			sum.Depth += bytes * (side.to - side.from) * files / float64(len(p.sample))
			sum.PointShare += weight * (side.to - side.from)
			if !file.bounds[c].empty {
				sum.RangeShare += weight * (math.Min(side.to, 1-RangeShare) - math.Max(side.from-RangeShare, 0)) / (1 - RangeShare)
			}
		}
		sum.SortedShare += bytes * max(order.widthOf(c, files, varying), ties[c])
		sum.TargetShare += bytes * max(order.widthOf(c, float64(Outputs(p.Bytes, target)), varying), ties[c])
		sum.tieShare += bytes * ties[c]
	}
}

package layout

import (
	"math"
	"slices"
	"sort"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet/curve"
)

// extent is a file's size, and its bounds in each column of an order.
type extent struct {
	size   int64
	bounds []bounds
}

// extentReader gives a function that reads one file's extent at a time.
func (o *Order) extentReader() func(*delta.Add) extent {
	var reader delta.StatsReader
	stats := make([]*delta.ColumnStats, len(o.Columns))
	for i, column := range o.Columns {
		stats[i] = reader.Watch(column.Physical)
	}
	return func(file *delta.Add) extent {
		found := extent{file.Size, make([]bounds, len(o.Columns))}
		if reader.Read(file.Stats) == nil {
			for i, column := range o.Columns {
				found.bounds[i] = boundsOf(stats[i], column.Kind, file.NumRecords)
			}
		}
		return found
	}
}

// span is a range of a column's values, as the shares of a partition's bytes that lie below each of its ends.
// Its width is the chance that a filter on one value has to read the file.
type span struct{ from, to float64 }

// box is a file's span in each column. Unused columns are empty.
type box [curve.MaxColumns]span

// weights say what a width in each column counts for. Their product over the columns in use is one.
type weights [curve.MaxColumns]float64

func (b box) widths(by *weights) (sum float64) {
	for i, side := range b {
		sum += by[i] * (side.to - side.from)
	}
	return sum
}

func (b box) union(other box) box {
	for i := range b {
		b[i] = span{min(b[i].from, other[i].from), max(b[i].to, other[i].to)}
	}
	return b
}

// distance is small between boxes of like place and size.
func (b box) distance(other box, by *weights) (sum float64) {
	for i := range b {
		sum += by[i] * (math.Abs(b[i].from-other[i].from) + math.Abs(b[i].to-other[i].to))
	}
	return sum
}

// boxes places the files of one partition. It also gives, for each column, the chance that two rows are equal in it.
func (o *Order) boxes(files []extent) (boxes []box, ties []float64) {
	boxes, ties = make([]box, len(files)), make([]float64, len(o.Columns))
	for c, column := range o.Columns {
		values := newSpread(files, c, column.Kind)
		for i, file := range files {
			boxes[i][c] = values.spanOf(file.bounds[c])
		}
		ties[c] = values.ties()
	}
	return boxes, ties
}

// spread estimates how a column's values are distributed, from probes that each file spaces evenly between its bounds.
// Sorted files are narrow where values are dense, so the estimate follows any skew.
type spread struct {
	probes []probe   // in order
	below  []float64 // the share of the weight before each probe, and then all of it
}

type probe struct {
	point
	weight float64
}

func newSpread(files []extent, column int, kind delta.Kind) spread {
	perFile := min(max(16_384/max(len(files), 1), 1), 64)
	var s spread
	var total float64
	for i, file := range files {
		if bounds := file.bounds[column]; bounds.known {
			// The golden ratio keeps like files from probing the same places.
			_, offset := math.Modf(float64(i+1) * math.Phi)
			weight := float64(max(file.size, 1))
			for k := range perFile {
				s.probes, total = append(s.probes, probe{bounds.between((float64(k)+offset)/float64(perFile), kind), weight}), total+weight
			}
		}
	}
	slices.SortFunc(s.probes, func(a, b probe) int { return a.compare(b.point) })
	s.below = make([]float64, len(s.probes)+1)
	for i, probe := range s.probes {
		s.below[i+1] = s.below[i] + probe.weight/total
	}
	return s
}

func (s spread) spanOf(b bounds) span {
	switch {
	case b.empty:
		return span{}
	case !b.known:
		return span{0, 1}
	}
	first := sort.Search(len(s.probes), func(i int) bool { return s.probes[i].compare(b.min) >= 0 })
	end := sort.Search(len(s.probes), func(i int) bool { return s.probes[i].compare(b.max) > 0 })
	return span{s.below[first], s.below[end]}
}

func (s spread) ties() (chance float64) {
	for first, end := 0, 0; first < len(s.probes); first = end {
		for end < len(s.probes) && s.probes[end].point == s.probes[first].point {
			end++
		}
		share := s.below[end] - s.below[first]
		chance += share * share
	}
	return chance
}

// sortedWidth is the width that each of some files would have in each column, were they cut from one sort.
func sortedWidth(files float64, columns int) float64 {
	return math.Pow(max(files, 1), -1/float64(max(columns, 1)))
}

package curve

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/laketune/laketune/internal/parquet"
)

// sampleRows puts a quantile within about 0.2% of the truth.
const sampleRows = 1 << 17

// sampledBytes is how much of a long value is kept. Its start divides the other values as well as all of it does.
const sampledBytes = 64 << 10

// Sampler draws a uniform sample from a column that is not repeated, without knowing its length.
type Sampler struct {
	column   *parquet.Column
	maxBytes int
	random   *rand.Rand

	values [][]byte // nil for a null
	bytes  int
	stride int
	skip   int
}

// NewSampler takes the most bytes of values to hold.
func NewSampler(column *parquet.Column, maxBytes int) *Sampler {
	return &Sampler{column: column, maxBytes: maxBytes, random: rand.New(rand.NewPCG(1, uint64(column.Index))), stride: 1}
}

// Add draws from a page. The gaps are random, because a fixed one could keep step with a cycle in the data.
func (s *Sampler) Add(page *parquet.Page) {
	present := 0
	for row := range page.Rows {
		isValue := page.Level(row, s.column) == s.column.MaxDef
		if s.skip--; s.skip < 0 {
			var value []byte
			if isValue {
				value = page.Value(present)
				value = append([]byte{}, value[:min(len(value), sampledBytes)]...)
			}
			s.keep(value)
			s.skip = s.random.IntN(2*s.stride - 1)
		}
		if isValue {
			present++
		}
	}
}

func (s *Sampler) keep(value []byte) {
	s.values, s.bytes = append(s.values, value), s.bytes+len(value)
	if len(s.values) < sampleRows && (s.bytes < s.maxBytes || len(s.values) < 64) {
		return
	}
	s.stride *= 2
	s.values = slices.DeleteFunc(s.values, func(value []byte) bool {
		dropped := s.random.IntN(2) == 0
		if dropped {
			s.bytes -= len(value)
		}
		return dropped
	})
}

// Ranker gives each value its place among the sample's quantiles. Nulls come first and NaN last, as in Spark.
// A value that fills many quantiles takes the middle one, so that it falls on the side where most of it lies.
type Ranker struct {
	column *parquet.Column
	nulls  uint16 // quantiles
	// The other quantiles, and for each the rank of a value equal to it. Numbers are also kept in a form that sorts.
	quantiles [][]byte
	middles   []uint16
	numbers   []uint64

	entries []uint16 // ranks of the dictionary with serial ranked
	ranked  uint64
}

// Ranker ends the sampling.
func (s *Sampler) Ranker(width int) *Ranker {
	r := &Ranker{column: s.column}
	sampled := len(s.values)
	values := slices.DeleteFunc(s.values, func(value []byte) bool { return value == nil })
	slices.SortFunc(values, r.Compare)
	for i := 1; i < 1<<width; i++ {
		if at := i*sampled>>width - (sampled - len(values)); at < 0 || sampled == 0 {
			r.nulls++
		} else {
			r.quantiles = append(r.quantiles, values[at])
		}
	}
	for first, end := 0, 0; first < len(r.quantiles); first = end {
		// Neighbours are mostly one and the same sample, which compares at once however long it is.
		for end++; end < len(r.quantiles) && r.Compare(r.quantiles[end-1], r.quantiles[end]) == 0; {
			end++
		}
		r.middles = append(r.middles, slices.Repeat([]uint16{r.nulls + uint16((first+end)/2)}, end-first)...)
	}
	if r.numeric() {
		for _, value := range r.quantiles {
			r.numbers = append(r.numbers, r.sortable(value))
		}
	}
	return r
}

func (r *Ranker) numeric() bool {
	physical := r.column.Type
	return physical == parquet.Int32 || physical == parquet.Int64 || physical == parquet.Float || physical == parquet.Double
}

func (r *Ranker) sortable(value []byte) uint64 {
	var number float64
	switch r.column.Type {
	case parquet.Float:
		number = float64(parquet.View[float32](value)[0])
	case parquet.Double:
		number = parquet.View[float64](value)[0]
	default:
		return uint64(parquet.Integer(value)) ^ 1<<63
	}
	if math.IsNaN(number) {
		return math.MaxUint64
	}
	pattern := math.Float64bits(number)
	return pattern ^ (uint64(int64(pattern)>>63) | 1<<63)
}

// Compare orders two values that are not null.
func (r *Ranker) Compare(a, b []byte) int {
	if r.numeric() {
		return cmp.Compare(r.sortable(a), r.sortable(b))
	}
	return r.column.Compare(a, b)
}

// appendRanks appends those of the values that come after the ones that it has already.
func (r *Ranker) appendRanks(ranks []uint16, values *parquet.Values) []uint16 {
	if len(r.numbers) == 0 {
		for i := len(ranks); i < values.Len(); i++ {
			ranks = append(ranks, r.rankAt(slices.BinarySearchFunc(r.quantiles, values.At(i), r.column.Compare)))
		}
		return ranks
	}
	var numbers [searchesAtOnce]uint64
	for len(ranks) < values.Len() {
		count := min(values.Len()-len(ranks), len(numbers))
		for i := range count {
			numbers[i] = r.sortable(values.At(len(ranks) + i))
		}
		places := searchNumbers(r.numbers, &numbers)
		for i, at := range places[:count] {
			ranks = append(ranks, r.rankAt(at, at < len(r.numbers) && r.numbers[at] == numbers[i]))
		}
	}
	return ranks
}

func (r *Ranker) rankAt(at int, equal bool) uint16 {
	if equal {
		return r.middles[at]
	}
	return r.nulls + uint16(at)
}

const searchesAtOnce = 16

// searchNumbers is binary searches that go in step, so that their cache misses overlap, and without the branch that a
// processor would guess wrong every other time.
func searchNumbers(sorted []uint64, numbers *[searchesAtOnce]uint64) (places [searchesAtOnce]int) {
	for left := len(sorted); left > 0; left /= 2 {
		middles, step := sorted[(left-1)/2:], (left+1)/2
		for i, number := range numbers {
			_, below := bits.Sub64(middles[places[i]], number, 0)
			places[i] += step & -int(below)
		}
	}
	return places
}

// Ranks fills in a rank for each row of a page, whose dictionary may have grown since the last.
func (r *Ranker) Ranks(ranks []uint16, page *parquet.Page) {
	if from := page.Dictionary; from == nil {
		r.ranked, r.entries = 0, r.appendRanks(r.entries[:0], &page.Values)
	} else {
		if r.ranked != from.Serial {
			r.ranked, r.entries = from.Serial, r.entries[:0]
		}
		r.entries = r.appendRanks(r.entries, &from.Values)
	}
	present := 0
	for row := range ranks {
		switch {
		case page.Level(row, r.column) < r.column.MaxDef:
			ranks[row] = r.nulls / 2
			continue
		case page.Dictionary != nil:
			ranks[row] = r.entries[page.Indices[present]]
		default:
			ranks[row] = r.entries[present]
		}
		present++
	}
}

package parquet

import (
	"errors"
	"io"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/laketune/laketune/internal/parquet/thrift"
)

const (
	filterBlockBytes = 32
	// A filter aims for wantedFalsePositives, which is Spark's default and needs filterBitsPerValue.
	wantedFalsePositives = 0.01
	filterBitsPerValue   = 11
	// uselessFalsePositives is the rate from which a filter is not worth reading.
	uselessFalsePositives = 0.5
)

var filterSalts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// bloomFilter is the format's split-block filter. Its length is a power of two, because Arrow reads no other.
type bloomFilter [][8]uint32

func (f bloomFilter) insert(values *Values) {
	for i := range values.Len() {
		hash := xxhash.Sum64(values.At(i))
		block := &f[(hash>>32)*uint64(len(f))>>32]
		for word, salt := range filterSalts {
			block[word] |= 1 << (uint32(hash) * salt >> 27)
		}
	}
}

// joined returns the i-th block of the equivalent filter of 1/factor of the size.
func (f bloomFilter) joined(i, factor int) (joined [8]uint32) {
	for _, block := range f[i*factor : (i+1)*factor] {
		for word := range block {
			joined[word] |= block[word]
		}
	}
	return joined
}

// falsePositives returns the share of absent values that would pass if the filter had 1/factor of its size.
func (f bloomFilter) falsePositives(factor int) float64 {
	var sum float64
	for i := range len(f) / factor {
		passing := 1.0
		for _, word := range f.joined(i, factor) {
			passing *= float64(bits.OnesCount32(word)) / 32
		}
		sum += passing
	}
	return sum / float64(len(f)/factor)
}

// shrink halves the filter for as long as it stays selective. That sizes it to the number of distinct values, which is
// not known beforehand.
func (f bloomFilter) shrink() bloomFilter {
	for len(f) > 1 && f.falsePositives(2) <= wantedFalsePositives {
		for i := range len(f) / 2 {
			f[i] = f.joined(i, 2)
		}
		f = f[:len(f)/2]
	}
	return f
}

func (f bloomFilter) writeTo(out io.Writer) error {
	var header thrift.Writer
	header.Struct(thrift.Element, func() {
		header.I32(1, len(f)*filterBlockBytes)
		// The algorithm, the hash and the compression are unions with one member each.
		for id := 2; id <= 4; id++ {
			header.Struct(id, func() { header.Struct(1, nil) })
		}
	})
	if _, err := out.Write(header.Data); err != nil {
		return err
	}
	_, err := out.Write(reinterpret[byte](f))
	return err
}

// filterBytes returns the initial size of the chunk's filter, or zero if it needs none. The size assumes that all
// values are distinct, and is capped by the size of the sources' filters and by the memory limit.
func (w *ColumnWriter) filterBytes() int64 {
	perRow := w.hint().FilterBytesPerRow
	if perRow == 0 || w.column.Type == Boolean { // For booleans, a filter adds nothing to the bounds.
		return 0
	}
	const slackShare = 32
	distinct := int64(w.dictionary.count) + w.chunk.unindexedValues
	allowed := min(int64(perRow*float64(w.chunk.rows))+w.chunk.size/slackShare, int64(w.options.FilterBytes))
	size := int64(filterBlockBytes)
	for 8*size < distinct*filterBitsPerValue && 2*size <= allowed {
		size *= 2
	}
	return size
}

// addFilter builds a bloom filter for a finished chunk if its sources had one.
func (w *ColumnWriter) addFilter() error {
	size := w.filterBytes()
	if size == 0 {
		return nil
	}
	filter := make(bloomFilter, size/filterBlockBytes)
	if w.chunk.indexedPages > 0 {
		filter.insert(&w.dictionary.Values)
	}
	pages := w.writtenPages()
	defer pages.Close()
	pages.skip(w.chunk.indexedPages)
	for page, err := pages.Next(); !errors.Is(err, io.EOF); page, err = pages.Next() {
		if err != nil {
			return err
		}
		filter.insert(&page.Values)
	}
	if filter.falsePositives(1) >= uselessFalsePositives {
		w.summary.FilterDropped = true
		return nil
	}
	return filter.shrink().writeTo(w.chunk.filter)
}

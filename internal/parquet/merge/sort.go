package merge

import (
	"context"
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/curve"
)

// SortOptions shape a sort.
type SortOptions struct {
	Schema *parquet.Schema
	// By lists one to curve.MaxColumns columns, none of them repeated.
	By     []*parquet.Column
	Budget *memory.Budget
	// BlockBytes is how much is sorted at once. About four times as much is held.
	BlockBytes      int64
	DictionaryBytes int
	HeldBytes       int64
	Key             *Key
}

// Rank reads only the sort columns of an input, to learn how their values are spread.
func Rank(ctx context.Context, input Input, options SortOptions) ([]*curve.Ranker, error) {
	samplers := map[int]*curve.Sampler{}
	for _, column := range options.By {
		samplers[column.Index] = curve.NewSampler(column, int(options.BlockBytes)/len(options.By))
	}
	_, err := walkAll(ctx, newWalker(input, options.By, nil), options.HeldBytes, func(column int, page *parquet.Page) error {
		samplers[column].Add(page)
		return nil
	})
	rankers := make([]*curve.Ranker, len(options.By))
	for i, column := range options.By {
		rankers[i] = samplers[column.Index].Ranker(curve.RankBits(len(options.By)))
	}
	return rankers, err
}

// Sorted is an input in the order of the curve. It is an external merge sort: blocks are sorted into runs of short
// frames, and the frames of all runs are then taken in the order of their first keys, a block at a time.
type Sorted struct {
	// Digest is that of the rows as they came in.
	Digest Digest

	SortOptions
	rankers []*curve.Ranker
	columns []sortColumn
	spool   *memory.Spool
	runs    runHeap
	cells   cells
	bytes   int64 // of the whole input
	left    Amount

	keys    []uint32
	sorter  keySorter
	frames  []byte
	carried []uint32 // rows of the last block that belong to later ones
}

type sortColumn struct {
	*parquet.Column
	stash  *parquet.Stash
	block  parquet.Page
	picker parquet.Picker
	picked parquet.Page

	ranks   []uint32
	encoded []byte
	ends    []int // of each frame in encoded
}

// Sort reads all of an input. The result must be closed.
func Sort(ctx context.Context, input Input, rankers []*curve.Ranker, options SortOptions) (*Sorted, error) {
	s := &Sorted{SortOptions: options, rankers: rankers, spool: options.Budget.NewSpool(), cells: newCells()}
	for _, column := range options.Schema.Columns {
		s.columns = append(s.columns, sortColumn{Column: column, stash: parquet.NewStash(column, options.DictionaryBytes)})
	}
	w := newWalker(input, options.Schema.Columns, options.Key)
	defer w.close()
	for {
		for i := range s.columns {
			s.columns[i].stash.Start(&s.columns[i].block)
		}
		rows, err := s.fillBlock(ctx, w)
		if err == nil && rows > 0 {
			err = s.writeRun(rows, w.left().Rows)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		if rows == 0 {
			s.left = Amount{s.Digest.Rows, s.bytes}
			s.cells.accumulate()
			return s, nil
		}
	}
}

// Close gives back the spool.
func (s *Sorted) Close() { s.spool.Release() }

// sortStepRows bounds how far a block can pass its size, since a few bytes of input may stand for long values.
const sortStepRows = 4096

// sortingBytes is what a row costs beside its values: ranks, key and place.
const sortingBytes = 32

// rowBytes estimates what a row takes in a block.
func (s *Sorted) rowBytes() int64 {
	size := int64(sortingBytes)
	for i := range s.columns {
		size += int64(s.columns[i].stash.ValueBytes()) + 1
	}
	return size
}

func (s *Sorted) fillBlock(ctx context.Context, w *walker) (rows int64, err error) {
	for size, full := int64(0), false; size < s.BlockBytes && !full; {
		// Growing from a few rows keeps a block of huge rows from passing its size by much.
		room := min(rows+64, sortStepRows, 1+(s.BlockBytes-size)/max(s.rowBytes(), size/max(rows, 1)))
		batch, bytes, err := w.step(ctx, Amount{room, s.HeldBytes}, func(column int, page *parquet.Page) error {
			s.columns[column].stash.Append(&s.columns[column].block, page)
			return nil
		})
		if err != nil || batch.Rows == 0 {
			return rows, err
		}
		s.Digest.Add(batch)
		rows, s.bytes = rows+batch.Rows, s.bytes+bytes
		size = rows * sortingBytes
		for i := range s.columns {
			size += int64(s.columns[i].block.Size())
			full = full || s.columns[i].stash.Overflowing()
		}
	}
	return rows, nil
}

func inParallel(count int, work func(i int) error) error {
	var running errgroup.Group
	running.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		running.Go(func() error { return work(i) })
	}
	return running.Wait()
}

func (s *Sorted) computeKeys(rows int) {
	_ = inParallel(len(s.By), func(i int) error {
		column := &s.columns[s.By[i].Index]
		column.ranks = slices.Grow(column.ranks[:0], rows)[:rows]
		s.rankers[i].Ranks(column.ranks, &column.block)
		return nil
	})
	const cachedRows = 4096
	s.keys = slices.Grow(s.keys[:0], rows)[:rows]
	_ = inParallel((rows-1)/cachedRows+1, func(part int) error {
		from, to := part*cachedRows, min((part+1)*cachedRows, rows)
		ranks := make([][]uint32, len(s.By))
		for i, column := range s.By {
			ranks[i] = s.columns[column.Index].ranks[from:to]
		}
		curve.Keys(s.keys[from:to], ranks)
		return nil
	})
}

// writeRun sorts the block into the spool. A frame is its length, its rows, their keys, and then each column's
// length and page.
func (s *Sorted) writeRun(rows, rowsLeft int64) error {
	s.computeKeys(int(rows))
	order := s.sorter.sort(s.keys)
	s.cells.count(s.keys)
	// Up to one frame of each run is carried from block to block, so all those together must be well under a block.
	rowBytes := s.plainRowBytes(rows)
	runs := (s.Digest.Rows+rowsLeft)/max(rows, s.BlockBytes/s.rowBytes()/4) + 1
	frameRows := int(min(max(s.BlockBytes/rowBytes/(3*runs), 1), 4096))
	_ = inParallel(len(s.columns), func(i int) error {
		column := &s.columns[i]
		column.picker.Index(column.Column, &column.block)
		column.encoded, column.ends = column.encoded[:0], append(column.ends[:0], 0)
		for frame := range slices.Chunk(order, frameRows) {
			column.picker.Pick(&column.picked, frame)
			column.encoded = column.stash.Encode(column.encoded, &column.picked)
			column.ends = append(column.ends, len(column.encoded))
		}
		return nil
	})
	start := s.spool.Size()
	for i, keys := range slices.Collect(slices.Chunk(s.keys, frameRows)) {
		frame := binary.LittleEndian.AppendUint32(append(s.frames[:0], 0, 0, 0, 0), uint32(len(keys)))
		for _, key := range keys {
			frame = binary.LittleEndian.AppendUint32(frame, key)
		}
		for c := range s.columns {
			page := s.columns[c].encoded[s.columns[c].ends[i]:s.columns[c].ends[i+1]]
			frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(page))), page...)
		}
		binary.LittleEndian.PutUint32(frame, uint32(len(frame)))
		if _, err := s.spool.Write(frame); err != nil {
			return err
		}
		s.frames = frame
	}
	return s.startRun(&run{offset: start, end: s.spool.Size(), rowBytes: rowBytes})
}

// plainRowBytes is the most that a row of the block can take when it is read back.
func (s *Sorted) plainRowBytes(rows int64) int64 {
	var size int64
	for i := range s.columns {
		size += s.columns[i].stash.PlainBytes(&s.columns[i].block)
	}
	return sortingBytes + size/rows
}

// keySorter owns the memory of a radix sort.
type keySorter struct {
	pairs, spare []uint64
	order        []uint32
}

// sort sorts the keys, keeping equal ones in order, and gives the place that each came from.
func (k *keySorter) sort(keys []uint32) []uint32 {
	const digitBits = 11
	k.pairs, k.spare, k.order = k.pairs[:0], slices.Grow(k.spare[:0], len(keys))[:len(keys)], k.order[:0]
	for row, key := range keys {
		k.pairs = append(k.pairs, uint64(key)<<32|uint64(row))
	}
	for shift := 32; shift < 64; shift += digitBits {
		var next [1 << digitBits]uint32
		for _, pair := range k.pairs {
			next[pair>>shift%uint64(len(next))]++
		}
		var total uint32
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, pair := range k.pairs {
			place := &next[pair>>shift%uint64(len(next))]
			k.spare[*place] = pair
			*place++
		}
		k.pairs, k.spare = k.spare, k.pairs
	}
	for i, pair := range k.pairs {
		keys[i], k.order = uint32(pair>>32), append(k.order, uint32(pair))
	}
	return k.order
}

package merge

import (
	"container/heap"
	"encoding/binary"
	"io"
	"slices"
	"sort"

	"github.com/laketune/laketune/internal/parquet"
)

// frameHead is the start of a frame: its length, row count, maximum decoded size and first key.
type frameHead [frameKeysAt + 4]byte

const frameKeysAt = 16

// run is the unread frames of a sorted block.
type run struct {
	offset, end int64
	head        frameHead
}

func (r *run) firstKey() uint32 { return binary.LittleEndian.Uint32(r.head[frameKeysAt:]) }

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].firstKey() < h[j].firstKey() }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(added any)    { *h = append(*h, added.(*run)) }

func (h *runHeap) Pop() (last any) {
	last = (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (s *Sorted) startRun(started *run) error {
	_, err := s.spool.ReadAt(started.head[:], started.offset)
	heap.Push(&s.runs, started)
	return err
}

// Left implements Input.
func (s *Sorted) Left() Amount { return s.left }

// Next implements Input. Its segment must be released before the next call.
func (s *Sorted) Next() (*Segment, error) {
	if s.left.Rows == 0 {
		return nil, io.EOF
	}
	if err := s.background.Wait(); err != nil {
		return nil, err
	}
	b := s.back
	s.front, s.back = b, s.front
	rows := int64(len(b.ready))
	amount := Amount{rows, int64(float64(s.left.Bytes) * float64(rows) / float64(s.left.Rows))}
	s.left = Amount{s.left.Rows - amount.Rows, s.left.Bytes - amount.Bytes}
	s.loadInBackground()
	return &Segment{Amount: amount, Name: "sorted rows", endsBatch: true, Pages: func(column int) parquet.PageSource {
		return &pickedPages{&b.columns[column], b.ready}
	}}, nil
}

// loadInBackground starts loading and sorting the block that follows s.front.
func (s *Sorted) loadInBackground() {
	if s.left.Rows == 0 {
		return
	}
	s.background.Go(func() error {
		b := s.back
		if err := s.load(b, s.front); err != nil {
			return err
		}
		order := b.sorter.sort(b.keys)
		ready := s.readyRows(b.keys)
		b.ready, b.carried = order[:ready], order[ready:]
		if len(s.By) == 1 {
			s.breakTies(b)
		}
		return nil
	})
}

// load fills b with the rows that the previous block carried over, followed by the next frames.
func (s *Sorted) load(b, last *block) error {
	b.keys = append(b.keys[:0], last.keys[len(last.keys)-len(last.carried):]...)
	starts, err := s.readFrames()
	if err != nil {
		return err
	}
	pages := make([][][]byte, len(b.columns))
	for _, start := range starts {
		frame := s.frames[start+frameKeysAt:]
		for range binary.LittleEndian.Uint32(s.frames[start+4:]) {
			b.keys = append(b.keys, binary.LittleEndian.Uint32(frame))
			frame = frame[4:]
		}
		for c := range pages {
			end := 4 + binary.LittleEndian.Uint32(frame)
			pages[c] = append(pages[c], frame[4:end])
			frame = frame[end:]
		}
	}
	return parquet.InParallel(len(b.columns), func(c int) error {
		column := &b.columns[c]
		stash := s.stashes[c]
		stash.Start(&column.page)
		if len(last.carried) > 0 {
			last.columns[c].picker.Pick(&column.picked, last.carried)
			stash.Append(&column.page, &column.picked.Page)
		}
		for _, encoded := range pages[c] {
			page, err := stash.Decode(encoded)
			if err == nil {
				err = s.appendRows(b, c, page)
			}
			if err != nil {
				return err
			}
		}
		column.picker.Index(s.Schema.Columns[c], &column.page)
		return nil
	})
}

// readFrames reads about a block of frames into s.frames, in the order of their first keys, and returns their offsets.
func (s *Sorted) readFrames() (starts []int, err error) {
	s.frames = s.frames[:0]
	for size := int64(0); size < s.BlockBytes*3/4 && len(s.runs) > 0; {
		next := s.runs[0]
		start := len(s.frames)
		length := int64(binary.LittleEndian.Uint32(next.head[:]))
		decoded := int64(binary.LittleEndian.Uint64(next.head[8:]))
		withNextHead := int(min(length+int64(len(next.head)), next.end-next.offset))
		s.frames = slices.Grow(s.frames, withNextHead)[:start+int(length)]
		read := s.frames[start : start+withNextHead]
		if _, err := s.spool.ReadAt(read, next.offset); err != nil {
			return nil, err
		}
		starts = append(starts, start)
		size = size + max(length, decoded)
		next.offset += length
		if next.offset == next.end {
			heap.Pop(&s.runs)
		} else {
			copy(next.head[:], read[length:])
			heap.Fix(&s.runs, 0)
		}
	}
	return starts, nil
}

// readyRows counts the sorted rows that no unread frame can precede. Rows of one key stay together unless they are many.
func (s *Sorted) readyRows(keys []uint32) int {
	if len(s.runs) == 0 {
		return len(keys)
	}
	next := s.runs[0].firstKey()
	if below, _ := slices.BinarySearch(keys, next); below > len(keys)/2 {
		return below
	}
	return sort.Search(len(keys), func(i int) bool { return keys[i] > next })
}

// breakTies orders rows of equal rank by their values, so that a sort by one column is exact.
func (s *Sorted) breakTies(b *block) {
	picker := &b.columns[s.By[0].Index].picker
	order := b.ready
	for first, end := 0, 0; first < len(order); first = end {
		for end < len(order) && b.keys[end] == b.keys[first] {
			end++
		}
		slices.SortFunc(order[first:end], func(a, b uint32) int {
			left, hasLeft := picker.Value(a)
			right, hasRight := picker.Value(b)
			switch {
			case hasLeft && hasRight:
				return s.rankers[0].Compare(left, right)
			case hasLeft:
				return +1
			case hasRight:
				return -1
			}
			return 0
		})
	}
}

// pickedPages is a PageSource for a block's column in sorted order.
type pickedPages struct {
	column *blockColumn
	rows   []uint32
}

func (p *pickedPages) Next() (*parquet.Page, error) {
	const pickedRows = 8192
	if len(p.rows) == 0 {
		return nil, io.EOF
	}
	const pickedBytes = 2 << 20
	block := &p.column.page
	count := min(len(p.rows), pickedRows, 1+pickedBytes/(1+block.Size()/block.Rows))
	p.column.picker.Pick(&p.column.picked, p.rows[:count])
	p.rows = p.rows[count:]
	return &p.column.picked.Page, nil
}

func (p *pickedPages) Close() {}

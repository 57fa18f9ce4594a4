package merge

import (
	"encoding/binary"
	"slices"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/curve"
)

// encodedColumn is a column's page for each frame of a run.
type encodedColumn struct {
	pages []byte
	ends  []int
}

// writeRun sorts a block into the spool, as one of about so many runs. A frame is its length, its rows, their keys,
// and then each column's length and page.
func (s *Sorted) writeRun(b *block, rows, rowBytes, runs int64) error {
	s.computeKeys(b, int(rows))
	order := b.sorter.sort(b.keys)
	s.cells.count(b.keys)
	// Up to one frame of each run is carried from block to block, so all those together must be well under a block.
	frameRows := int(min(max(s.BlockBytes/rowBytes/(3*runs), 1), 4096))
	_ = parquet.InParallel(len(b.columns), func(i int) error {
		column, out := &b.columns[i], &s.encoded[i]
		column.picker.Index(s.Schema.Columns[i], &column.page)
		out.pages, out.ends = out.pages[:0], append(out.ends[:0], 0)
		for frame := range slices.Chunk(order, frameRows) {
			column.picker.Pick(&column.picked, frame)
			out.pages = s.stashes[i].Encode(out.pages, &column.picked.Page)
			out.ends = append(out.ends, len(out.pages))
		}
		return nil
	})
	if err := s.spooling.Wait(); err != nil {
		return err
	}
	s.joinFrames(b.keys, frameRows)
	s.spooling.Go(func() error {
		start := s.spool.Size()
		if _, err := s.spool.Write(s.frames); err != nil {
			return err
		}
		return s.startRun(&run{offset: start, end: s.spool.Size(), rowBytes: rowBytes})
	})
	return nil
}

func (s *Sorted) joinFrames(sortedKeys []uint32, frameRows int) {
	frames := s.frames[:0]
	for i, keys := range slices.Collect(slices.Chunk(sortedKeys, frameRows)) {
		start := len(frames)
		frames = binary.LittleEndian.AppendUint32(append(frames, 0, 0, 0, 0), uint32(len(keys)))
		for _, key := range keys {
			frames = binary.LittleEndian.AppendUint32(frames, key)
		}
		for _, column := range s.encoded {
			page := column.pages[column.ends[i]:column.ends[i+1]]
			frames = append(binary.LittleEndian.AppendUint32(frames, uint32(len(page))), page...)
		}
		binary.LittleEndian.PutUint32(frames[start:], uint32(len(frames)-start))
	}
	s.frames = frames
}

func (s *Sorted) computeKeys(b *block, rows int) {
	_ = parquet.InParallel(len(s.By), func(i int) error {
		s.ranks[i] = slices.Grow(s.ranks[i][:0], rows+3)[:rows]
		s.rankers[i].Ranks(s.ranks[i], &b.columns[s.By[i].Index].page)
		return nil
	})
	fill := curve.Keys
	if s.Strips != nil {
		fill = s.Strips.Keys
	}
	const cachedRows = 4096
	b.keys = slices.Grow(b.keys[:0], rows)[:rows]
	_ = parquet.InParallel((rows-1)/cachedRows+1, func(part int) error {
		from, to := part*cachedRows, min((part+1)*cachedRows, rows)
		ranks := make([][]uint16, len(s.By))
		for i := range ranks {
			ranks[i] = s.ranks[i][from:to]
		}
		fill(b.keys[from:to], ranks)
		return nil
	})
}

// plainRowBytes is the most that a row of the block can take when it is read back.
func (b *block) plainRowBytes(rows int64) int64 {
	var size int64
	for i := range b.columns {
		size += b.columns[i].page.PlainBytes()
	}
	return sortingBytes + size/rows
}

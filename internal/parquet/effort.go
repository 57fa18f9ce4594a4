package parquet

import "github.com/laketune/laketune/internal/memory"

// Effort is how hard a codec searches. Each step is several times as slow as the one before.
type Effort int

const (
	usualEffort Effort = iota
	// moreEffort is open to any column that comes out larger than its sources. The others need ColumnHint.Effort.
	moreEffort
	highEffort
	extremeEffort
)

// highestEffort returns the most that the codec offers for a page of this size, within the memory budget.
func (c Codec) highestEffort(size int) Effort {
	const zstdTableBytes, tableShare = 40 << 20, 12
	switch {
	case c == Uncompressed || size > hugeRowBytes:
		return usualEffort
	case c == Snappy:
		return moreEffort
	case c != Zstd:
		return highEffort
	case !memory.Fits(zstdTableBytes, tableShare):
		return moreEffort
	}
	return extremeEffort
}

// highestEffort returns the most that the column may spend on a page of this size.
func (w *ColumnWriter) highestEffort(size int) Effort {
	return min(max(w.hint().Effort, moreEffort), w.options.Codec.highestEffort(size))
}

// Effort returns what it takes to compress as tightly as the file's writer did, since a file does not record its level.
// It compresses one page again, from the chunk that shrank most. A page that cannot be read is left for its reader to report.
func (f *File) Effort() Effort {
	const leastSavedBytes, tolerance = 8 << 10, 1.03
	var probed *Chunk
	mostSaved := int64(leastSavedBytes)
	for _, group := range f.RowGroups {
		for i := range group.Chunks {
			chunk := &group.Chunks[i]
			if saved := chunk.UncompressedSize - chunk.Size; group.Rows > 0 && saved > mostSaved {
				probed, mostSaved = chunk, saved
			}
		}
	}
	if probed == nil || probed.Codec == Snappy {
		return usualEffort
	}
	codec := probed.Codec
	if !codec.Writable() {
		codec = Zstd
	}
	plain, storedBytes := f.samplePage(probed)
	if len(plain) == 0 {
		return usualEffort
	}
	highest := codec.highestEffort(len(plain))
	var buf []byte
	for effort := range highest {
		var err error
		if buf, err = codec.compress(buf, plain, effort); err != nil || float64(len(buf)) <= tolerance*float64(storedBytes) {
			return effort
		}
	}
	return highest
}

// samplePage returns the largest of a chunk's first pages, decompressed, and the size that it is stored in. It takes one read.
func (f *File) samplePage(chunk *Chunk) (plain []byte, storedBytes int) {
	const readBytes = 1 << 20
	size := min(chunk.Size, readBytes)
	var data []byte
	if f.whole != nil {
		data = f.whole[chunk.Offset:][:size]
	} else {
		data = make([]byte, size)
		if f.readAt(data, chunk.Offset) != nil {
			return nil, 0
		}
	}
	var largest []byte
	var plainBytes int
	for {
		header, length, err := decodePageHeader(data)
		levels := header.repSize + header.defSize // A V2 page does not compress them.
		if err != nil || header.size > len(data)-length || levels > header.size {
			break
		}
		if size := header.uncompressedSize - levels; !header.storedPlainly && size > plainBytes && size <= hugeRowBytes {
			largest, plainBytes = data[length+levels:length+header.size], size
		}
		data = data[length+header.size:]
	}
	plain = make([]byte, plainBytes)
	if chunk.Codec.decompress(plain, largest) != nil {
		return nil, 0
	}
	return plain, len(largest)
}

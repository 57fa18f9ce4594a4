package parquet

import (
	"io"
	"sync"
)

// writtenPages reads back the finished pages of a chunk that is still being written. Rare tasks such as building bloom
// filters use it, which keeps them out of the fast paths that copy and splice pages.
type writtenPages struct {
	chunk      *chunkWriter
	dictionary *Dictionary
	next       int
	offset     int64
	decoder    *pageDecoder
}

var rereadDecoders = sync.Pool{New: func() any { return new(pageDecoder) }}

// writtenPages returns a source that is valid until the column is next written to.
func (w *ColumnWriter) writtenPages() *writtenPages {
	return &writtenPages{chunk: w.chunk, dictionary: &w.dictionary.Dictionary, decoder: rereadDecoders.Get().(*pageDecoder)}
}

// skip advances by the given number of pages without decoding them.
func (p *writtenPages) skip(pages int) {
	for range pages {
		p.offset += p.chunk.pages[p.next].size
		p.next++
	}
}

func (p *writtenPages) Next() (*Page, error) {
	if p.next == len(p.chunk.pages) {
		return nil, io.EOF
	}
	decoder := p.decoder
	decoder.read = resize(decoder.read, int(p.chunk.pages[p.next].size))
	if _, err := p.chunk.spool.ReadAt(decoder.read, p.offset); err != nil {
		return nil, err
	}
	p.skip(1)
	header, length, err := decodePageHeader(decoder.read)
	if err != nil {
		return nil, err
	}
	err = decoder.decodeData(p.chunk.column, p.chunk.codec, &header, decoder.read[length:], p.dictionary)
	return &decoder.page, err
}

func (p *writtenPages) Close() {
	const maxPooledBytes = 4 << 20
	p.decoder.page = Page{}
	p.decoder.stored = storedPage{}
	if cap(p.decoder.read)+cap(p.decoder.uncompressed) <= maxPooledBytes {
		rereadDecoders.Put(p.decoder)
	}
}

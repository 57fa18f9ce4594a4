package parquet

import "encoding/binary"

// Stash holds one column's rows while they are sorted, in memory and in a spool. It stores them as indices into one
// dictionary while that stays small, so that moving a row copies four bytes and writing it needs no hashing.
type Stash struct {
	column     *Column
	dictionary dictionaryBuilder
	limit      int
	plain      bool

	encoder pageEncoder
	decoder pageDecoder
}

// NewStash returns a stash that stops using its dictionary once that exceeds dictionaryBytes.
func NewStash(column *Column, dictionaryBytes int) *Stash {
	s := &Stash{column: column, limit: dictionaryBytes, plain: column.Type == Boolean}
	s.dictionary.reset(column.Width())
	s.dictionary.Renew()
	return s
}

// Overflowing reports whether the dictionary has passed its limit, so that the page being built should end.
func (s *Stash) Overflowing() bool { return !s.plain && len(s.dictionary.Data) > s.limit }

// Start empties a page for Append.
func (s *Stash) Start(page *Page) {
	page.Reset(s.column)
	s.plain = s.plain || s.Overflowing()
	if !s.plain {
		page.Dictionary = &s.dictionary.Dictionary
	}
}

// Append copies rows to the end of a page.
func (s *Stash) Append(to, from *Page) {
	to.appendLevels(from, s.column.MaxDef)
	switch {
	case to.Dictionary == nil:
		to.appendValues(from)
	case from.Dictionary == to.Dictionary:
		to.Indices = append(to.Indices, from.Indices...)
	default:
		to.Indices = s.dictionary.appendIndices(to.Indices, from)
	}
}

// Freeze makes a page safe to read while other pages are appended to. It stores a snapshot of the dictionary in place.
func (s *Stash) Freeze(page *Page, place *Dictionary) {
	if page.Dictionary != nil {
		*place = s.dictionary.Dictionary
		page.Dictionary = place
	}
}

// ValueBytes estimates the memory that a value takes.
func (s *Stash) ValueBytes() int {
	if s.plain && s.dictionary.Len() > 0 {
		return len(s.dictionary.Data) / s.dictionary.Len()
	}
	return 4
}

// PlainBytes returns the page's size with byte arrays expanded from its dictionary. It has that size if the Stash later
// stops using the dictionary.
func (p *Page) PlainBytes() int64 {
	if p.Dictionary == nil || p.Dictionary.Width != 0 {
		return int64(p.Size())
	}
	return p.ExpandedBytes() + int64(len(p.Rep))
}

const stashedHeader = 4 + 1

// Encode appends the serialised page to buf. The page must come from Start and Append, or be picked from such a page.
func (s *Stash) Encode(buf []byte, page *Page) []byte {
	how := encodingPlain
	if page.Dictionary != nil {
		how = encodingPlainDictionary
	}
	buf = append(binary.LittleEndian.AppendUint32(buf, uint32(page.Entries)), byte(how))
	head, values := s.encoder.encode(s.column, page)
	return append(append(buf, head...), values...)
}

// Decode returns the rows of an encoded page, for Append. They are valid until the next call.
func (s *Stash) Decode(data []byte) (*Page, error) {
	header := pageHeader{
		entries: int(binary.LittleEndian.Uint32(data)), encoding: encoding(data[4]), repEncoding: encodingRLE, defEncoding: encodingRLE,
	}
	err := s.decoder.decodeData(s.column, Uncompressed, &header, data[stashedHeader:], &s.dictionary.Dictionary)
	return &s.decoder.page, err
}

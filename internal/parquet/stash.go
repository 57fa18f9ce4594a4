package parquet

import "encoding/binary"

// Stash holds one column's rows while they are sorted, in memory and in a spool. It keeps them as indices into one
// dictionary for as long as that stays small, so that moving a row costs four bytes and writing it no hashing.
type Stash struct {
	column     *Column
	dictionary dictionaryBuilder
	limit      int
	plain      bool

	encoder pageEncoder
	decoder pageDecoder
}

// NewStash takes the size past which the dictionary is given up.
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
	if s.plain = s.plain || s.Overflowing(); !s.plain {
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

// Freeze lets a page be read while others are appended to. It keeps the dictionary as it stands in a place of the caller's.
func (s *Stash) Freeze(page *Page, place *Dictionary) {
	if page.Dictionary != nil {
		*place, page.Dictionary = s.dictionary.Dictionary, place
	}
}

// ValueBytes estimates the memory that a value takes.
func (s *Stash) ValueBytes() int {
	if s.plain && s.dictionary.Len() > 0 {
		return len(s.dictionary.Data) / s.dictionary.Len()
	}
	return 4
}

// PlainBytes is what the values of a page would take without its dictionary, as they will if a Stash gives that up later.
func (p *Page) PlainBytes() int64 {
	if p.Dictionary == nil || p.Dictionary.Width != 0 {
		return int64(p.Size())
	}
	return p.ExpandedBytes() + int64(len(p.Rep))
}

const stashedHeader = 4 + 1

// Encode appends a page that Start and Append, or a Picker of such a page, made.
func (s *Stash) Encode(buf []byte, page *Page) []byte {
	how := encodingPlain
	if page.Dictionary != nil {
		how = encodingPlainDictionary
	}
	buf = append(binary.LittleEndian.AppendUint32(buf, uint32(page.Entries)), byte(how))
	head, values := s.encoder.encode(s.column, page)
	return append(append(buf, head...), values...)
}

// Decode returns the rows of an encoded page, for Append. They last until the next call.
func (s *Stash) Decode(data []byte) (*Page, error) {
	header := pageHeader{
		entries: int(binary.LittleEndian.Uint32(data)), encoding: encoding(data[4]), repEncoding: encodingRLE, defEncoding: encodingRLE,
	}
	err := s.decoder.decodeData(s.column, Uncompressed, &header, data[stashedHeader:], &s.dictionary.Dictionary)
	return &s.decoder.page, err
}

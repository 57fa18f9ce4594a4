// Package jsonscan reads JSON text without allocating. A Delta log is mostly statistics that its reader does not need,
// and skipping them is several times faster than decoding with encoding/json.
package jsonscan

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
)

const maxDepth = 256

// Scanner reads a sequence of JSON values. After an error, every method returns zero values.
type Scanner struct {
	data  []byte
	at    int
	depth int
	limit int
	err   error
}

// New returns a scanner at the first byte of data.
func New(data []byte) Scanner { return NewDeep(data, maxDepth) }

// NewDeep is like New, but allows the given number of nesting levels.
func NewDeep(data []byte, levels int) Scanner { return Scanner{data: data, limit: levels} }

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

func (s *Scanner) fail(expected string) {
	switch {
	case s.err != nil:
	case s.at >= len(s.data):
		s.err = fmt.Errorf("the JSON is cut short: expected %s", expected)
	default:
		s.err = fmt.Errorf("bad JSON at byte %d: expected %s", s.at, expected)
	}
	s.at = len(s.data)
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// More reports whether any text is left.
func (s *Scanner) More() bool { return s.Peek() != 0 || s.at < len(s.data) }

func (s *Scanner) accept(c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *Scanner) expect(c byte) bool {
	if s.accept(c) {
		return true
	}
	s.fail(strconv.QuoteRune(rune(c)))
	return false
}

func (s *Scanner) word(word string) bool {
	if s.Peek() != word[0] || len(s.data)-s.at < len(word) || string(s.data[s.at:s.at+len(word)]) != word {
		return false
	}
	s.at += len(word)
	return true
}

// Null consumes the next value if it is null, and reports whether it was.
func (s *Scanner) Null() bool { return s.word("null") }

// enter opens an object or array, and reports whether it has content.
func (s *Scanner) enter(opening, closing byte) bool {
	if !s.expect(opening) || s.accept(closing) {
		return false
	}
	s.depth++
	if s.depth > s.limit {
		s.fail(fmt.Sprintf("at most %d levels of nesting", s.limit))
	}
	return s.err == nil
}

// next moves to the following member or element, and reports whether there is one. It first skips the value at start if
// the caller did not read it.
func (s *Scanner) next(start int, closing byte) bool {
	if s.at == start {
		s.Skip()
	}
	if s.accept(',') {
		return true
	}
	s.expect(closing)
	s.depth--
	return false
}

// Members yields the name of each member of an object, with the scanner at its value. Unread values are skipped.
func (s *Scanner) Members(yield func(name []byte) bool) {
	for more := s.enter('{', '}'); more; {
		name := s.Text()
		if !s.expect(':') {
			return
		}
		s.Peek()
		start := s.at
		more = yield(name) && s.next(start, '}')
	}
}

// Fields is like Members, but omits members whose value is null.
func (s *Scanner) Fields(yield func(name []byte) bool) {
	s.Members(func(name []byte) bool { return s.Null() || yield(name) })
}

// Elements yields the index of each element of an array, with the scanner at it. Unread elements are skipped.
func (s *Scanner) Elements(yield func(index int) bool) {
	for index, more := 0, s.enter('[', ']'); more; index++ {
		s.Peek()
		start := s.at
		more = yield(index) && s.next(start, ']')
	}
}

// Skip consumes the next value and returns its JSON text.
func (s *Scanner) Skip() []byte {
	first := s.Peek()
	start := s.at
	switch {
	case first == '"':
		s.Escaped()
	case first == '{':
		s.Members(func([]byte) bool { return true })
	case first == '[':
		s.Elements(func(int) bool { return true })
	case first == '-' || isDigit(first):
		for s.at < len(s.data) && isNumeric(s.data[s.at]) {
			s.at++
		}
	case !s.word("true") && !s.word("false") && !s.Null():
		s.fail("a value")
	}
	if s.err != nil {
		return nil
	}
	return s.data[start:s.at]
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isNumeric(c byte) bool {
	return isDigit(c) || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E'
}

// Bool reads true or false.
func (s *Scanner) Bool() bool {
	if s.word("true") {
		return true
	}
	if !s.word("false") {
		s.fail("true or false")
	}
	return false
}

// Int reads a whole number.
func (s *Scanner) Int() int64 {
	s.Peek()
	start := s.at
	// Fast path: most numbers are unsigned and too short to overflow.
	plain := int64(0)
	end := start
	for ; end < len(s.data) && end-start < 18 && isDigit(s.data[end]); end++ {
		plain = plain*10 + int64(s.data[end]-'0')
	}
	if end > start && end < len(s.data) && !isNumeric(s.data[end]) {
		s.at = end
		return plain
	}
	value, err := strconv.ParseInt(string(s.Skip()), 10, 64)
	if err != nil && s.err == nil {
		s.at = start
		s.fail("a whole number")
	}
	return value
}

// Escaped reads a string and returns the text between its quotes, without decoding escapes.
func (s *Scanner) Escaped() []byte {
	if !s.expect('"') {
		return nil
	}
	start := s.at
	end := closingQuote(s.data, start)
	s.at = min(end+1, len(s.data))
	if end >= len(s.data) {
		s.fail("a closing quote")
		return nil
	}
	return s.data[start:end]
}

// closingQuote returns the index of the first unescaped quote, or at least len(data) if there is none. It tests eight
// bytes at a time, because statistics are JSON inside a string and stopping at each escaped quote would be slow. It
// falls back to single bytes at a doubled backslash.
func closingQuote(data []byte, at int) int {
	var escaped uint64 // 0x80 if the byte before the word is a backslash
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		backslashes := zeroBytes(word ^ everyByte*'\\')
		afterBackslash := backslashes<<8 | escaped
		if backslashes&afterBackslash != 0 {
			break
		}
		if quotes := zeroBytes(word^everyByte*'"') &^ afterBackslash; quotes != 0 {
			return at + bits.TrailingZeros64(quotes)/8
		}
		escaped = backslashes >> 56
	}
	if escaped != 0 {
		at++
	}
	for ; at < len(data) && data[at] != '"'; at++ {
		if data[at] == '\\' {
			at++
		}
	}
	return at
}

const everyByte = 0x0101010101010101

// zeroBytes returns a mask with the high bit set in each byte that is zero in word.
func zeroBytes(word uint64) uint64 {
	const low = 0x7f7f7f7f7f7f7f7f
	return ^(word&low + low | word | low)
}

package jsonscan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Text reads a string and returns it decoded. The result aliases the input unless the string has escapes.
func (s *Scanner) Text() []byte {
	text := s.Escaped()
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return AppendUnescaped(nil, text)
}

// Loose reads any value. It returns a string decoded, and anything else as its JSON text.
func (s *Scanner) Loose() []byte {
	if s.Peek() == '"' {
		return s.Text()
	}
	return s.Skip()
}

var escapes = [256]byte{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendUnescaped decodes the result of Escaped and appends it to out. An unknown escape such as \q decodes to q.
func AppendUnescaped[Text string | []byte](out []byte, text Text) []byte {
	out = slices.Grow(out, len(text))
	for i := 0; i < len(text); i++ {
		out, i = appendFast(out, text, i)
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			if char, ok := codeUnit(text[i:]); ok {
				i += 5
				if low, ok := codeUnit(text[i+1:]); ok && utf16.DecodeRune(char, low) != utf8.RuneError {
					char = utf16.DecodeRune(char, low)
					i += 6
				}
				out = utf8.AppendRune(out, char)
				continue
			}
			i++
			c = text[i]
			if escapes[c] != 0 {
				c = escapes[c]
			}
		}
		out = append(out, c)
	}
	return out
}

// appendFast decodes text from index at, eight bytes at a time, for as long as only quotes are escaped, as in
// statistics. It returns the index at which it stopped, which is never past the last byte.
func appendFast[Text string | []byte](out []byte, text Text, at int) (_ []byte, end int) {
	room := out[:cap(out)]
	written := len(out)
	for at+9 < len(text) {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		binary.LittleEndian.PutUint64(room[written:], word)
		plain := bits.TrailingZeros64(zeroBytes(word^everyByte*'\\')) / 8
		written += plain
		at += plain
		if plain == 8 {
			continue
		}
		if text[at+1] != '"' {
			break
		}
		room[written] = '"'
		written++
		at += 2
	}
	return room[:written], at
}

// codeUnit parses a leading \uXXXX escape, and reports whether there was one.
func codeUnit[Text string | []byte](text Text) (rune, bool) {
	if len(text) < 6 || text[1] != 'u' || text[0] != '\\' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}

// AppendQuoted appends text as a JSON string. Invalid UTF-8 is copied unchanged.
func AppendQuoted(out, text []byte) []byte {
	const hex = "0123456789abcdef"
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	out = append(append(out, '"'), text[:plain]...)
	for _, c := range text[plain:] {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

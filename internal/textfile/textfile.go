// Package textfile reads the text files that users write, in the encodings that their editors save them in.
package textfile

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge means that a text is longer than its limit.
var ErrTooLarge = errors.New("the text is too large")

// Read returns the whole text. A byte order mark is dropped, and UTF-16 that has one is converted to UTF-8.
// If the result exceeds limit bytes, Read returns its first limit+1 bytes and ErrTooLarge.
func Read(source io.Reader, limit int64) ([]byte, error) {
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	if int64(len(text)) > limit {
		return text, ErrTooLarge
	}
	return text, err
}

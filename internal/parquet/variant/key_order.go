package variant

import (
	"bytes"
	"slices"
	"unicode/utf16"
)

// HasDisputedKeyOrder reports whether engines disagree on the order of the names in a variant's metadata.
//
// Readers find an object's field by binary search. The format sorts names by their UTF-8 bytes, but Spark 4.0 and 4.1
// sort and search by UTF-16 code units, which puts characters above U+FFFF before those from U+E000 to U+FFFF. Each
// engine rebuilds a shredded object in its own order, so no unshredded form of such an object suits them all.
func HasDisputedKeyOrder(metadata []byte) bool {
	// In UTF-8, every character from U+E000 to U+FFFF starts with one of these bytes.
	if bytes.IndexByte(metadata, 0xee) < 0 && bytes.IndexByte(metadata, 0xef) < 0 {
		return false
	}
	names, err := decodeNames(metadata)
	if err != nil {
		return false // Unshred reports it.
	}
	slices.SortFunc(names, bytes.Compare)
	return !slices.IsSortedFunc(names, compareUTF16)
}

func compareUTF16(a, b []byte) int {
	return slices.Compare(utf16.Encode(bytes.Runes(a)), utf16.Encode(bytes.Runes(b)))
}

//go:build !amd64 || purego

package snappy

import "github.com/klauspost/compress/snappy"

// DecodeTail fills dst exactly. On this processor it finds no tail.
func DecodeTail(dst, src []byte, _ int, _ *Tail) error {
	size, err := snappy.DecodedLen(src)
	if err != nil || size != len(dst) {
		return errDamaged
	}
	// The library's other decoder takes a damaged offset of zero for an extension of its own, and returns wrong bytes.
	_, err = snappy.DecodeStrict(dst, src)
	return err
}

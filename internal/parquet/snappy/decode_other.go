//go:build !amd64 || purego

package snappy

import "github.com/klauspost/compress/snappy"

// DecodeTail is Decode on this platform. It leaves the tail empty, so pages are not spliced.
func DecodeTail(dst, src []byte, _ int, _ *Tail) error {
	size, err := snappy.DecodedLen(src)
	if err != nil || size != len(dst) {
		return errDamaged
	}
	// The library's other decoder treats an invalid offset of zero as an S2 extension, and returns wrong bytes.
	_, err = snappy.DecodeStrict(dst, src)
	return err
}

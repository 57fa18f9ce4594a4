//go:build !amd64

package snappy

import "github.com/klauspost/compress/s2"

// Decode fills dst exactly.
func Decode(dst, src []byte) error {
	if size, err := s2.DecodedLen(src); err != nil || size != len(dst) {
		return errDamaged
	}
	_, err := s2.Decode(dst, src)
	return err
}

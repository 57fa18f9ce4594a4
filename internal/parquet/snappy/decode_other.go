//go:build !amd64 || purego

package snappy

import "github.com/klauspost/compress/s2"

// DecodeTail fills dst exactly. On this processor it finds no tail.
func DecodeTail(dst, src []byte, _ int, _ *Tail) error {
	if size, err := s2.DecodedLen(src); err != nil || size != len(dst) {
		return errDamaged
	}
	_, err := s2.Decode(dst, src)
	return err
}

//go:build !linux

package memory

func preferLargePages([][blockSize]byte) {}

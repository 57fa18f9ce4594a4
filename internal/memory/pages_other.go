//go:build !linux

package memory

func preferHugePages([][blockSize]byte) {}

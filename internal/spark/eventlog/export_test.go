package eventlog

// LZ4Checksum is that of lz4-java's blocks.
func LZ4Checksum(block []byte) uint32 { return xxHash32(block, 0x9747b28c) & (1<<28 - 1) }

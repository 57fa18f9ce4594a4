// Package curve computes a sort key for each row, so that rows with close keys have close values in up to four columns.
//
// Values are first replaced by their rank in a sample, which evens out skew, common prefixes and nulls. The ranks are
// then combined by Strips or along a Hilbert curve. Unlike the Z curve, neither makes long jumps, so any consecutive
// range of rows has narrow bounds.
package curve

import "unsafe"

// MaxColumns is the maximum number of columns in one key.
const MaxColumns = 4

// KeyBits is the width of a key.
const KeyBits = 32

// RankBits returns the number of bits in each rank, for a key of the given number of columns.
func RankBits(columns int) int { return [...]int{1: 16, 2: pairRankBits, 3: 10, 4: 8}[columns] }

const pairRankBits = 12

// Keys computes each row's Hilbert key from the columns' ranks, which it overwrites. It uses John Skilling's algorithm
// ("Programming the Hilbert curve", 2004), without branches and one step at a time over all rows. Each slice of ranks
// must have capacity for its length rounded up to a multiple of four.
func Keys(keys []uint32, ranks [][]uint16) {
	width := RankBits(len(ranks))
	if len(ranks) > 1 {
		untwist(ranks, width)
	}
	for row := range keys {
		var key uint32
		for _, column := range ranks {
			key = key<<1 | spread(column[row], len(ranks))
		}
		if len(ranks) > 1 {
			// From Gray code to binary.
			for shift := 1; shift < KeyBits; shift *= 2 {
				key ^= key >> shift
			}
		}
		keys[row] = key << (KeyBits - width*len(ranks))
	}
}

// untwist undoes, from the top bit down, the reflections and exchanges that the curve makes in each cell. It processes
// four ranks in each 64-bit word.
func untwist(ranks [][]uint16, width int) {
	const eachRank = 0x0001_0001_0001_0001
	first := words(ranks[0])
	for bit := width - 1; bit > 0; bit-- {
		below := (uint64(1)<<bit - 1) * eachRank
		for _, column := range ranks {
			column := words(column)[:len(first)]
			for row, rank := range column {
				set := rank >> (bit & 63) & eachRank * 0xffff
				exchanged := (first[row] ^ rank) & below &^ set
				column[row] ^= exchanged
				first[row] ^= exchanged | below&set
			}
		}
	}
}

func words(ranks []uint16) []uint64 {
	ranks = ranks[:(len(ranks)+3)&^3]
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(ranks))), len(ranks)/4)
}

// spreadBytes has, for each stride, a byte's bits placed that far apart.
var spreadBytes = func() (table [MaxColumns + 1][256]uint32) {
	for stride := range table {
		for value := range 256 {
			for bit := range 8 {
				table[stride][value] |= uint32(value>>bit&1) << (bit * stride)
			}
		}
	}
	return table
}()

func spread(rank uint16, stride int) uint32 {
	return spreadBytes[stride][uint8(rank)] | spreadBytes[stride][uint8(rank>>8)]<<(8*stride)
}

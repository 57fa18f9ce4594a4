package merge

import "slices"

// keySorter owns the memory of a radix sort.
type keySorter struct {
	pairs, spare []uint64
	order        []uint32
}

// sort sorts the keys, keeping equal ones in order, and gives the place that each came from.
func (k *keySorter) sort(keys []uint32) []uint32 {
	const digitBits = 11
	k.pairs, k.spare, k.order = k.pairs[:0], slices.Grow(k.spare[:0], len(keys))[:len(keys)], k.order[:0]
	for row, key := range keys {
		k.pairs = append(k.pairs, uint64(key)<<32|uint64(row))
	}
	for shift := 32; shift < 64; shift += digitBits {
		var next [1 << digitBits]uint32
		for _, pair := range k.pairs {
			next[pair>>shift%uint64(len(next))]++
		}
		var total uint32
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, pair := range k.pairs {
			place := &next[pair>>shift%uint64(len(next))]
			k.spare[*place] = pair
			*place++
		}
		k.pairs, k.spare = k.spare, k.pairs
	}
	for i, pair := range k.pairs {
		keys[i], k.order = uint32(pair>>32), append(k.order, uint32(pair))
	}
	return k.order
}

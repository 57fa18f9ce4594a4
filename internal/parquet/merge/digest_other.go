//go:build !amd64

package merge

func addIndexed(sums []hash, indices []uint32, entries []hash) {
	sums = sums[:len(indices)]
	for i, index := range indices {
		sums[i].add(entries[index])
	}
}

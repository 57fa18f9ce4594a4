//go:build !amd64 || purego

package merge

import "github.com/laketune/laketune/internal/parquet"

func (h *columnHasher) addAVX2([]hash, *parquet.Values) bool { return false }

func addIndexed(sums []hash, indices []uint32, entries []hash) {
	addIndexedPortable(sums, indices, entries)
}

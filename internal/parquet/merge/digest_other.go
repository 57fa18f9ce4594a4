//go:build !amd64 || purego

package merge

import "github.com/laketune/laketune/internal/parquet"

func (h *columnHasher) addWide([]hash, *parquet.Values) bool { return false }

func addIndexed(sums []hash, indices []uint32, entries []hash) {
	addIndexedPlainly(sums, indices, entries)
}

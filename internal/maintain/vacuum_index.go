package maintain

import (
	"path"
	"strings"
)

// Databricks keeps the bloom filter index of a data file beside it, as _delta_index/NAME.index.v1.parquet.
// No log names an index, so it stays or goes with its data file.
const (
	indexFolder = "_delta_index"
	indexSuffix = ".index.v1.parquet"
)

// dataFileOf returns the path of the data file that a file indexes, or else the file's own path.
func dataFileOf(relative string) string {
	unsuffixed, isIndex := strings.CutSuffix(relative, indexSuffix)
	if !isIndex || path.Base(path.Dir(relative)) != indexFolder {
		return relative
	}
	return path.Join(path.Dir(path.Dir(relative)), path.Base(unsuffixed))
}

package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/delta"
)

// trait changes one aspect of a test file.
type trait func(*delta.Add)

// newFile returns an untagged file of 1,000 rows in an unpartitioned table, with the traits applied.
func newFile(path string, size int64, traits ...trait) delta.Add {
	file := delta.Add{Path: path, Size: size, NumRecords: 1000, Tags: map[string]string{}}
	for _, apply := range traits {
		apply(&file)
	}
	return file
}

// newFiles returns count equal files, named prefix00, prefix01 and so on.
func newFiles(prefix string, count int, size int64, traits ...trait) (files []delta.Add) {
	for i := range count {
		files = append(files, newFile(fmt.Sprintf("%s%02d", prefix, i), size, traits...))
	}
	return files
}

func inPartition(value string) trait {
	return func(file *delta.Add) { file.PartitionValues = map[string]*string{"p": &value} }
}

func partitionKey(value string) string { return new(newFile("", 0, inPartition(value))).PartitionKey() }

func tagged(name, value string) trait { return func(file *delta.Add) { file.Tags[name] = value } }

func withRows(rows int64) trait { return func(file *delta.Add) { file.NumRecords = rows } }

func withStats(text string) trait { return func(file *delta.Add) { file.Stats = text } }

func modifiedAt(millis int64) trait { return func(file *delta.Add) { file.ModificationTime = millis } }

func withDeleted(rows int64) trait {
	return func(file *delta.Add) { file.DeletionVector = &delta.DeletionVector{Cardinality: rows} }
}

func withProvider(name string) trait { return func(file *delta.Add) { file.ClusteringProvider = name } }

func sortedBy(order *Order, run string) trait { return func(file *delta.Add) { order.Mark(file, run) } }

// spanning sets the bounds of column a.
func spanning(low, high int) trait {
	return withStats(fmt.Sprintf(`{"minValues":{"a":%d},"maxValues":{"a":%d}}`, low, high))
}

// orderOf returns an order of long columns.
func orderOf(liquid bool, names ...string) *Order {
	var columns []Column
	for _, name := range names {
		columns = append(columns, Column{Logical: []string{name}, Physical: []string{name}, Kind: delta.Long})
	}
	return newOrder(columns, liquid)
}

// valueCount is how many values column a has in the tests of sorted files.
const valueCount = 1_000_000

// sortedFiles returns the files of one perfect sort of column a.
func sortedFiles(order *Order, prefix string, count int, size int64, traits ...trait) []delta.Add {
	files := newFiles(prefix, count, size, append(traits, sortedBy(order, prefix))...)
	for i := range files {
		spanning(i*valueCount/count, (i+1)*valueCount/count-1)(&files[i])
	}
	return files
}

// formatBins returns the paths in each bin, in order, as "a b | c".
func formatBins(bins [][]delta.Add) string {
	var formatted []string
	for _, bin := range bins {
		var paths []string
		for _, file := range bin {
			paths = append(paths, file.Path)
		}
		formatted = append(formatted, strings.Join(paths, " "))
	}
	return strings.Join(formatted, " | ")
}

// countPrefixed returns how many files in the bins have a path with the prefix.
func countPrefixed(bins [][]delta.Add, prefix string) (count int) {
	for _, file := range slices.Concat(bins...) {
		if strings.HasPrefix(file.Path, prefix) {
			count++
		}
	}
	return count
}

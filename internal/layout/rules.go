package layout

import "github.com/laketune/laketune/internal/delta"

// MaxDeletedShare is the share of deleted rows above which a compaction takes a file of any size, as Spark's does.
const MaxDeletedShare = 0.05

// Rules say which files a rewrite takes.
type Rules struct {
	// Target is the target file size, and EarliestTarget the least that it can have been before the table grew.
	Target, EarliestTarget int64
	// Purge takes the files that hold any deleted row or are flawed, and no others.
	Purge bool
	// Flawed holds the paths of files that gain from a rewrite by themselves, as by losing a dropped column.
	Flawed map[string]bool

	Orders  Orders
	Sorting Sorting
	// Run is the id that newly sorted files are tagged with.
	Run string
	// LeavesCubes takes the files of a single clustering by another engine for finished, however small they are.
	LeavesCubes bool
}

// Takes reports whether a file would gain from a rewrite, given another file to merge with.
func (r Rules) Takes(file *delta.Add) bool {
	return r.TakesAlone(file) || !r.Purge && isSmall(file, r.Target, r.EarliestTarget)
}

// TakesAlone reports whether a file would gain from a rewrite by itself.
func (r Rules) TakesAlone(file *delta.Add) bool {
	deleted := file.DeletionVector
	if r.Flawed[file.Path] || r.Purge && deleted != nil {
		return true
	}
	// An unknown number of rows is negative, so such a file is taken.
	return deleted != nil && float64(deleted.Cardinality) > MaxDeletedShare*float64(file.NumRecords)
}

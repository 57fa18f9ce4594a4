package rewrite

import (
	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/memory"
)

// commitShare is the share of the budget, as a divisor, that the text of one commit may take. Reading a commit takes
// its text and as much again for its actions, beside the table's other files.
const commitShare = 8

// Upper bounds on the parts of a file's action whose length does not depend on the file.
const (
	actionBytes         = 320
	deletionVectorBytes = 160
	// columnStatsBytes is for the bounds and the null count of one column, with its name.
	columnStatsBytes = 256
)

// maxCommitBytes returns the size within which commits are kept.
func maxCommitBytes(budget *memory.Budget) int64 {
	return max(budget.Bytes(), memory.Minimum) / commitShare
}

// splitByCommitSize cuts each bin whose commit would be too large into even parts that are not.
// The caller merges the small files that the parts leave.
func splitByCommitSize(snapshot *delta.Snapshot, bins [][]delta.Add, options Options) (split [][]delta.Add) {
	statsBytes := int64(countLeaves(&snapshot.Schema)) * columnStatsBytes
	for _, bin := range bins {
		weights, total := make([]int64, len(bin)), int64(0)
		for i := range bin {
			outputs := float64(bin[i].Size) / float64(options.TargetSize)
			remove := removeBytes(&bin[i])
			weights[i] = remove + int64(outputs*float64(remove+statsBytes))
			total += weights[i]
		}
		share := total/(total/maxCommitBytes(options.Budget)+1) + 1
		start, filled := 0, int64(0)
		for i, weight := range weights {
			filled += weight
			if filled >= share || i == len(bin)-1 {
				split = append(split, bin[start:i+1:i+1])
				start, filled = i+1, 0
			}
		}
	}
	return split
}

// commitBytes returns an upper bound on what the replacement adds to a commit.
func (r Replacement) commitBytes() (bytes int64) {
	for _, file := range r.Removed {
		bytes += removeBytes(file)
	}
	for _, file := range r.Added {
		bytes += removeBytes(file) + jsonBytes(file.Stats)
	}
	return bytes
}

// removeBytes returns an upper bound on the size of a file's action without its statistics.
func removeBytes(file *delta.Add) int64 {
	bytes := actionBytes + jsonBytes(file.Path)
	for name, value := range file.PartitionValues {
		bytes += jsonBytes(name) + int64(len("null"))
		if value != nil {
			bytes += jsonBytes(*value)
		}
	}
	for name, value := range file.Tags {
		bytes += jsonBytes(name) + jsonBytes(value)
	}
	if vector := file.DeletionVector; vector != nil {
		bytes += deletionVectorBytes + jsonBytes(vector.PathOrInlineDV)
	}
	return bytes
}

// jsonBytes returns an upper bound on the size of text as a JSON string with a separator.
func jsonBytes(text string) int64 {
	bytes := int64(len(`"",`) + len(text))
	for _, letter := range text {
		switch {
		case letter == '"' || letter == '\\':
			bytes++
		case letter < ' ' || letter == '\u2028' || letter == '\u2029' || letter == '\ufffd':
			bytes += int64(len(`\u0000`))
		}
	}
	return bytes
}

package jsonscan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/laketune/laketune/internal/benchtest"
)

// commitOfAdds returns a Delta commit that adds files with statistics on twelve columns.
func commitOfAdds(files int) (commit []byte) {
	for file, amount := range benchtest.Amounts(files) {
		bounds := map[string]any{}
		nulls := map[string]int{}
		for column := range 6 {
			number := fmt.Sprint("amount_", column)
			text := fmt.Sprint("shipped_at_", column)
			bounds[number] = amount
			bounds[text] = "2025-03-01T12:00:00.000Z"
			nulls[number], nulls[text] = column, 0
		}
		stats, _ := json.Marshal(map[string]any{"numRecords": amount, "minValues": bounds, "maxValues": bounds, "nullCount": nulls})
		commit = fmt.Appendf(commit, `{"add":{"path":"day=2025-03-01/part-%05d-7d1c5e0a-93b4-4c1f-8a52-0e6f4b7c2d19.c000.snappy.parquet",`+
			`"partitionValues":{"day":"2025-03-01"},"size":%d,"modificationTime":1740830400000,"dataChange":true,"stats":%q}}`+"\n",
			file, amount, stats)
	}
	return commit
}

// One operation reads the path and size of each file in a commit, and skips the statistics.
func BenchmarkVersusEncodingJSON(b *testing.B) {
	commit := commitOfAdds(1000)
	var own, other int64
	benchtest.Compare(b, func() {
		own = 0
		s := New(commit)
		for s.More() {
			for range s.Fields {
				for name := range s.Fields {
					switch string(name) {
					case "path":
						own += int64(len(s.Text()))
					case "size":
						own += s.Int()
					}
				}
			}
		}
		benchtest.Must(b, s.Err())
	}, benchtest.Variant{Name: "json", Run: func() {
		other = 0
		for line := range bytes.Lines(commit) {
			var action struct {
				Add struct {
					Path string `json:"path"`
					Size int64  `json:"size"`
				} `json:"add"`
			}
			benchtest.Must(b, json.Unmarshal(line, &action))
			other += int64(len(action.Add.Path)) + action.Add.Size
		}
	}})
	if own != other {
		b.Fatalf("the scanner's total is %d, but encoding/json's is %d", own, other)
	}
}

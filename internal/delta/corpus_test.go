package delta_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/refusal"
)

var corpusCauses = map[string]string{
	"delta-golden/data-reader-absolute-paths-escaped-chars":                       "no metaData action",
	"delta-golden/deltalog-invalid-protocol-version":                              "reader version 99",
	"delta-golden/deltalog-state-reconstruction-from-checkpoint-missing-metadata": "no metaData action",
	"delta-golden/deltalog-state-reconstruction-from-checkpoint-missing-protocol": "no protocol action",
	"delta-golden/deltalog-state-reconstruction-without-metadata":                 "no metaData action",
	"delta-golden/deltalog-state-reconstruction-without-protocol":                 "no protocol action",
	"delta-golden/no-delta-log-folder":                                            "not a Delta table",
	"delta-golden/versions-not-contiguous":                                        "commit 1 is missing",
	"delta-kernel-rs/crc-malformed":                                               "not a Delta table",
	"delta-rs-branches/simple_table_missing_commit":                               "commit 2 is missing",
	"delta-rs/err_logs-table_c":                                                   "commit 12 is missing",
	"delta-rs/simple_table_features":                                              "reader version 5",
}

// readOnlyCorpus holds the tables that can be read but not changed, each with the feature that stands in the way.
var readOnlyCorpus = map[string]string{
	"delta-kernel-rs/table-with-geo":           "geospatial",
	"delta-kernel-rs-branches/timestamp-nanos": "timestampNanos",
	"delta-rs/err_logs-table_d":                "catalogOwned",
	"delta-rs/err_logs-table_e":                "catalogOwned",
	"delta-rs/err_logs-table_f":                "catalogOwned",
	"delta-rs/err_logs-table_h":                "catalogOwned",
	"delta-rs/err_logs-table_i":                "catalogOwned",
}

func TestCorpus(t *testing.T) {
	for _, entry := range Corpus(t) {
		t.Run(entry.ID, func(t *testing.T) {
			snapshot, err := Open(t, entry.Path).Snapshot(t.Context())
			switch {
			case entry.Status == "invalid" || entry.Status == "unsupported" && readOnlyCorpus[entry.ID] == "":
				Fails(t, err, corpusCauses[entry.ID])
				Equal(t, "has a known cause", corpusCauses[entry.ID] != "", true)
				if entry.Status == "unsupported" && !refusal.Is(err) {
					t.Errorf("%v is not a refusal", err)
				}
			case entry.Status == "irregular" && err != nil:
				Fails(t, err, "no schemaString")
			default:
				Must(t, err)
				checkTableState(t, entry, snapshot)
				checkFiles(t, entry, snapshot)
			}
		})
	}
}

func checkTableState(t *testing.T, entry CorpusTable, snapshot *delta.Snapshot) {
	want := entry.Expected
	Equal(t, "version", snapshot.Version, want.Version)
	Equal(t, "has a checkpoint", snapshot.Segment.Checkpoint != nil, want.CheckpointVersion != nil)
	if want.CheckpointVersion != nil {
		Equal(t, "checkpoint", snapshot.Segment.Checkpoint.Version, *want.CheckpointVersion)
	}
	versions := map[string]int64{}
	for app, transaction := range snapshot.Transactions {
		versions[app] = transaction.Version
	}
	Equal(t, "transactions", versions, want.Txns)
	Equal(t, "domains", fmt.Sprint(slices.Sorted(maps.Keys(snapshot.Domains))), fmt.Sprint(want.Domains))
	if entry.Status == "catalog-managed" {
		Fails(t, snapshot.CheckSupported(delta.OpRewrite), "catalogManaged")
	}
	if feature, found := readOnlyCorpus[entry.ID]; found {
		Fails(t, snapshot.CheckSupported(delta.OpCheckpoint), feature)
	}
	history, err := snapshot.Table.History(t.Context(), 0)
	Must(t, err)
	for _, commit := range history {
		var info struct {
			Operation           string
			OperationParameters map[string]any
		}
		Must(t, json.Unmarshal([]byte(cmp.Or(commit.Info, "{}")), &info))
		maps.DeleteFunc(info.OperationParameters, func(_ string, value any) bool { return value == nil })
		Equal(t, "operation", commit.Operation, info.Operation)
		Equal(t, "parameters", slices.Sorted(maps.Keys(commit.Details().Parameters)), slices.Sorted(maps.Keys(info.OperationParameters)))
	}
}

// checkFiles counts in one pass with the fewest fields, and compares a pass with all of them.
func checkFiles(t *testing.T, entry CorpusTable, snapshot *delta.Snapshot) {
	var files, bytes, rows, deleted, vectors, uncounted, tombstones int64
	Must(t, snapshot.Files(t.Context(), delta.WithNumRecords, func(file *delta.Add) error {
		files, bytes, rows, deleted = files+1, bytes+file.Size, rows+file.NumRecords, deleted+file.DeletedCount()
		if file.NumRecords < 0 {
			uncounted++
		}
		return nil
	}))
	var paths []string
	var rowsAgain int64
	Must(t, snapshot.Scan(t.Context(), delta.AllFields, func(file *delta.Add) error {
		decoded, err := url.PathUnescape(strings.TrimPrefix(file.Path, "file:"))
		paths, rowsAgain = append(paths, decoded+"\n"), rowsAgain+file.NumRecords
		if file.DeletionVector != nil {
			vectors++
		}
		if err != nil || entry.LogOnly || entry.Status != "valid" {
			return err
		}
		return checkOnDisk(t, snapshot, file)
	}, func(*delta.Remove) error {
		tombstones++
		return nil
	}))
	slices.Sort(paths)
	want := entry.Expected
	Equal(t, "files, bytes, vectors, deleted rows, tombstones", []int64{files, bytes, vectors, deleted, tombstones},
		[]int64{want.Files, want.Bytes, want.FilesWithDV, want.DeletedRows, want.Tombstones})
	Equal(t, "paths", fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(paths, "")))), want.PathsSHA256)
	Equal(t, "rows with statistics", rowsAgain, rows)
	if Equal(t, "rows are known", uncounted == 0, want.Rows != nil); want.Rows != nil {
		Equal(t, "rows", rows-deleted, *want.Rows)
	}
}

func checkOnDisk(t *testing.T, snapshot *delta.Snapshot, file *delta.Add) error {
	name, err := snapshot.Table.FileName(file.Path)
	if err == nil {
		_, err = os.Stat(name)
	}
	if err == nil {
		_, err = snapshot.Table.DeletedRows(t.Context(), file)
	}
	return err
}

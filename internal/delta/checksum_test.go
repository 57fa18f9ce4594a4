package delta_test

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/storage"
)

const firstChecksum = `{"txnId":"first","tableSizeBytes":30,"numFiles":3,"numDeletedRecordsOpt":2,"numDeletionVectorsOpt":1,` +
	`"numMetadata":1,"numProtocol":1,"inCommitTimestampOpt":5000000000000,"setTransactions":[{"appId":"stream","version":4}],` +
	`"domainMetadata":[],"metadata":{"id":"t"},"protocol":{"minReaderVersion":3},"histogramOpt":{},"allFiles":[{"path":"a"}]}`

func tableWithChecksum(t *testing.T, checksum string) *Table {
	table := New(t, `{"commitInfo":{"inCommitTimestamp":5000000000000,"txnId":"first"}}`,
		Features("+deletionVectors", "inCommitTimestamp", "rowTracking", "domainMetadata"), Metadata("delta.enableInCommitTimestamps=true"),
		Add("a", Vector("p", "/v")), Add("b"), Add("c"))
	table.Write(LogName(0, "crc"), checksum)
	return table
}

func mergeOf(files []*delta.Add) delta.Transaction {
	return delta.Transaction{Operation: "OPTIMIZE", Removes: files, Adds: []*delta.Add{{Path: "merged", Size: 7, NumRecords: 5}}}
}

func TestChecksumFollowsEachCommit(t *testing.T) {
	table := tableWithChecksum(t, firstChecksum)
	snapshot := table.Latest()
	_, err := snapshot.Commit(t.Context(), mergeOf(table.Live()[:2]))
	Must(t, err)
	var info struct{ TxnID string }
	Must(t, json.Unmarshal([]byte(table.Latest().Commits[1].Info), &info))
	Equal(t, "checksum", table.Read(LogName(1, "crc")), `{"txnId":"`+info.TxnID+`","tableSizeBytes":17,"numFiles":2,`+
		`"numDeletedRecordsOpt":0,"numDeletionVectorsOpt":0,"numMetadata":1,"numProtocol":1,"inCommitTimestampOpt":5000000000001,`+
		`"metadata":{"id":"t"},"protocol":{"minReaderVersion":3},"setTransactions":[{"appId":"stream","version":4}],`+
		`"domainMetadata":[{"domain":"delta.rowTracking","configuration":"{\"rowIdHighWaterMark\":4}","removed":false}]}`+"\n")

	changed := snapshot.Metadata
	changed.Description = new("changed")
	_, err = snapshot.Commit(t.Context(), delta.Transaction{Operation: "SET TBLPROPERTIES", Metadata: &changed})
	Must(t, err)
	for _, want := range []string{`"numFiles":2,`, `"description":"changed"`} {
		Equal(t, want, strings.Contains(table.Read(LogName(2, "crc")), want), true)
	}
}

func TestNoChecksumIsWrittenInDoubt(t *testing.T) {
	for name, checksum := range map[string]string{
		"of another commit": strings.Replace(firstChecksum, "first", "deleted", 1),
		"with no count":     strings.Replace(firstChecksum, `"numFiles":3,`, "", 1),
		"with no metadata":  strings.Replace(firstChecksum, `{"id":"t"}`, "null", 1),
		"with too few":      strings.Replace(firstChecksum, `"numFiles":3`, `"numFiles":0`, 1),
		"cut short":         firstChecksum[:50],
	} {
		table := tableWithChecksum(t, checksum)
		_, err := table.Latest().Commit(t.Context(), mergeOf(table.Live()))
		Must(t, err)
		Equal(t, "written after one "+name, slices.Contains(table.Names(""), LogName(1, "crc")), false)
	}
}

// afterChecksum calls a function whenever a checksum file has been put.
type afterChecksum struct {
	storage.Store
	then func()
}

func (s afterChecksum) PutIfAbsent(ctx context.Context, name string, content io.ReadSeeker) (storage.Outcome, error) {
	if strings.HasSuffix(name, ".crc") {
		defer s.then()
	}
	return s.Store.PutIfAbsent(ctx, name, content)
}

func TestChecksumOfAnOverwrittenCommitIsWithdrawn(t *testing.T) {
	table, overwritten := tableWithChecksum(t, firstChecksum), false
	snapshot, err := table.Via(afterChecksum{table.Store, func() {
		table.WriteCommit(1, `{"commitInfo":{"txnId":"rival"}}`, Add("d"))
		overwritten = true
	}}).Snapshot(t.Context())
	Must(t, err)
	_, err = snapshot.Commit(t.Context(), mergeOf(table.Live()))
	Must(t, err)
	Equal(t, "overwritten", overwritten, true)
	Equal(t, "checksum is left", slices.Contains(table.Names(""), LogName(1, "crc")), false)
}

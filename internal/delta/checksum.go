package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// checksumJSON is a version checksum file. Readers use it instead of the log, so every field must be exact. The
// optional histograms and list of files are omitted.
type checksumJSON struct {
	TxnID             string          `json:"txnId"`
	TableSizeBytes    *int64          `json:"tableSizeBytes"`
	NumFiles          *int64          `json:"numFiles"`
	DeletedRecords    *int64          `json:"numDeletedRecordsOpt,omitempty"`
	DeletionVectors   *int64          `json:"numDeletionVectorsOpt,omitempty"`
	NumMetadata       int64           `json:"numMetadata"`
	NumProtocol       int64           `json:"numProtocol"`
	InCommitTimestamp int64           `json:"inCommitTimestampOpt,omitempty"`
	Metadata          json.RawMessage `json:"metadata"`
	Protocol          json.RawMessage `json:"protocol"`
	// For these two, nil means unknown and an empty list means none.
	Transactions []SetTransaction `json:"setTransactions,omitzero"`
	Domains      []DomainMetadata `json:"domainMetadata,omitzero"`
}

func checksumName(version int64) string { return versionPrefix(version) + ".crc" }

// writeChecksum writes the checksum file of a new commit, derived from that of the previous version. It writes nothing
// unless that file exists and belongs to that version's commit. The new commit must remove only live files, and add
// only files that were not live.
func (t Table) writeChecksum(ctx context.Context, version int64, content []byte) error {
	checksum, err := t.readChecksum(ctx, version-1)
	if err != nil || checksum == nil {
		return err
	}
	commit, err := new(actionParser).parse(content, false)
	if err != nil || !checksum.advance(commit) {
		return err
	}
	text, err := json.Marshal(checksum)
	if err != nil {
		return err
	}
	name := t.LogName(checksumName(version))
	if _, err := t.Store.PutIfAbsent(ctx, name, bytes.NewReader(append(text, '\n'))); err != nil {
		return err
	}
	// Spark's default local log store can overwrite a commit, and then leaves the checksum file that it finds.
	txnID, err := t.readTxnID(ctx, version)
	if err != nil || txnID == checksum.TxnID {
		return err
	}
	return t.Store.Delete(ctx, name)
}

// readChecksum returns a version's checksum file, or nil unless it is complete and has its commit's txnId. A file with
// another txnId belongs to a commit that was deleted or overwritten.
func (t Table) readChecksum(ctx context.Context, version int64) (*checksumJSON, error) {
	if version < 0 {
		return nil, nil
	}
	content, err := t.Store.Read(ctx, t.LogName(checksumName(version)), nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var checksum checksumJSON
	if json.Unmarshal(content, &checksum) != nil || !checksum.isComplete() {
		return nil, nil
	}
	txnID, err := t.readTxnID(ctx, version)
	if err != nil || txnID != checksum.TxnID {
		return nil, err
	}
	return &checksum, nil
}

// readTxnID returns the txnId in the first line of a commit, where Spark and laketune put commitInfo, or "".
func (t Table) readTxnID(ctx context.Context, version int64) (string, error) {
	const longestLine = 64 << 10
	file, err := t.Store.Open(ctx, t.LogName(commitName(version)))
	if err != nil {
		return "", err
	}
	defer file.Close()
	line, err := bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), longestLine).ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	first, err := new(actionParser).parse(line, false)
	if err != nil {
		return "", err
	}
	return first.commit.txnID, nil
}

func (c *checksumJSON) isComplete() bool {
	isObject := func(text []byte) bool { return bytes.HasPrefix(text, []byte("{")) }
	return c.TxnID != "" && c.TableSizeBytes != nil && c.NumFiles != nil && isObject(c.Metadata) && isObject(c.Protocol)
}

// advance applies a commit to the checksum, and reports whether the result is certain to be right.
func (c *checksumJSON) advance(found *actions) bool {
	commit := &found.commit
	if commit.FilesAdded > 0 && commit.FilesRemoved == 0 && !commit.DataChange {
		return false // It restates files that are already counted.
	}
	c.TxnID, c.InCommitTimestamp = commit.txnID, commit.inCommitTimestamp
	c.NumMetadata, c.NumProtocol = 1, 1
	if found.metadata != nil {
		c.Metadata = found.metadata
	}
	if found.protocol != nil {
		c.Protocol = found.protocol
	}
	if len(found.transactions) > 0 {
		c.Transactions = nil
	}
	for _, domain := range found.domains {
		c.setDomain(domain)
	}
	for i := range found.files {
		c.countFile(&found.files[i])
	}
	return *c.NumFiles >= 0 && *c.TableSizeBytes >= 0
}

func (c *checksumJSON) setDomain(domain DomainMetadata) {
	if c.Domains == nil {
		return
	}
	c.Domains = slices.DeleteFunc(c.Domains, func(old DomainMetadata) bool { return old.Domain == domain.Domain })
	if !domain.Removed {
		c.Domains = append(c.Domains, domain)
	}
}

func (c *checksumJSON) countFile(file *fileAction) {
	sign := int64(1)
	if file.removed {
		sign = -1
	}
	*c.NumFiles += sign
	*c.TableSizeBytes += sign * file.Size
	if c.DeletedRecords != nil {
		*c.DeletedRecords += sign * file.DeletedCount()
	}
	if c.DeletionVectors != nil && file.DeletionVector != nil {
		*c.DeletionVectors += sign
	}
}

// Package delta implements the Delta Lake protocol: log replay, the feature gate, commits and checkpoints.
package delta

import (
	"context"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/storage"
)

// Errors that callers tell apart.
var (
	ErrNotATable = errors.New("not a Delta table")
	// ErrConflict means that nothing was committed, and the transaction's new files may be deleted.
	ErrConflict = errors.New("another writer changed the table")
	// ErrOutcomeUnknown means that the commit may have landed: delete nothing. Any other error means it did not.
	ErrOutcomeUnknown = errors.New("the commit may or may not have landed")

	errPending = errors.ErrUnsupported
)

// Table is a folder with a _delta_log in it.
type Table struct {
	Store storage.Store
	Root  string // the store's name for the folder
}

// Location spells the table's folder as the user would type it.
func (t Table) Location() string { return t.Store.Location(t.Root) }

// Snapshot reads the latest version.
func (t Table) Snapshot(ctx context.Context) (*Snapshot, error) { return nil, errPending }

// FileName gives the store's name for a path in the log. A file in another store is a refusal.
func (t Table) FileName(path string) (string, error) { return "", errPending }

// History gives the newest commits first; all that remain if limit is 0.
func (t Table) History(ctx context.Context, limit int) ([]Commit, error) { return nil, errPending }

// Details parses the rest of the commitInfo.
func (c *Commit) Details() CommitDetails { return CommitDetails{} }

// DeletedRows reads a file's deletion vector. Without one the bitmap is empty.
func (t Table) DeletedRows(ctx context.Context, file *Add) (*roaring64.Bitmap, error) {
	return nil, errPending
}

// WriteDeletionVector stores deleted row indexes in a new file of the table.
func (t Table) WriteDeletionVector(ctx context.Context, rows *roaring64.Bitmap) (*DeletionVector, error) {
	return nil, errPending
}

// Create commits version 0. A zero protocol means (1, 2); the metadata's id, format and creation time may be left out.
func (t Table) Create(ctx context.Context, protocol Protocol, metadata Metadata) (*Snapshot, error) {
	return nil, errPending
}

// MappingMode is how fields of the schema are found in data files.
type MappingMode string

// The column mapping modes.
const (
	MappingNone MappingMode = "none"
	MappingName MappingMode = "name"
	MappingID   MappingMode = "id"
)

// ParseSchema reads a schemaString.
func ParseSchema(schemaString string, mode MappingMode) (Type, error) { return Type{}, errPending }

// Snapshot is a table at one version.
type Snapshot struct {
	Table    Table
	Version  int64
	Protocol Protocol
	Metadata Metadata
	Schema   Type
	Segment  Segment

	// Commits are the JSON commits that were replayed, oldest first.
	Commits []Commit
	// Domains maps each live domain to its configuration.
	Domains map[string]string
	// Transactions has the latest txn action of each application.
	Transactions map[string]SetTransaction
}

// Segment is the part of the log that makes up a snapshot.
type Segment struct {
	// Checkpoint is nil if replay starts at version 0.
	Checkpoint *Checkpoint
	// Commits is the number of versions after the checkpoint.
	Commits int64
}

// Checkpoint is a complete checkpoint in the log.
type Checkpoint struct {
	Version int64
	Files   []string // names in the log folder
	V2      bool
}

// Fields selects what Files decodes. Size, ModificationTime and DeletionVector always are.
type Fields uint8

// The optional fields.
const (
	WithPath Fields = 1 << iota
	WithPartitionValues
	WithNumRecords
	WithStats // and NumRecords
	WithTags  // and ClusteringProvider
	WithRowIDs
	AllFields = WithRowIDs<<1 - 1
)

// Files visits each live file, one at a time and in no fixed order. The Add is reused: Clone it to keep it.
// Its strings and maps never change, so they may be kept.
func (s *Snapshot) Files(ctx context.Context, fields Fields, visit func(*Add) error) error {
	return errPending
}

// Scan is Files that also visits, in the same pass, every tombstone that the segment holds, expired or not.
func (s *Snapshot) Scan(ctx context.Context, fields Fields, visit func(*Add) error, tombstone func(*Remove) error) error {
	return errPending
}

// MappingMode is the column mapping mode in force.
func (s *Snapshot) MappingMode() MappingMode { return MappingNone }

// PartitionFields gives the partition columns in their order. Partition values are keyed by PhysicalName.
func (s *Snapshot) PartitionFields() []Field { return nil }

// HasFeature reports whether the protocol supports a feature, by name, under its preview name or by a legacy version.
func (s *Snapshot) HasFeature(name string) bool { return false }

// Features lists the supported features, sorted.
func (p Protocol) Features() []string { return nil }

// ClusteringColumns gives the physical path of each clustering column.
func (s *Snapshot) ClusteringColumns() ([][]string, error) { return nil, errPending }

// RowTrackingColumns names the hidden columns that a rewrite must fill, if row tracking is enabled.
func (s *Snapshot) RowTrackingColumns() (rowID, commitVersion string, enabled bool) {
	return "", "", false
}

// Operation is something that changes a table.
type Operation string

// The operations that the gate knows.
const (
	OpRewrite       Operation = "rewrite"
	OpVacuum        Operation = "vacuum"
	OpCheckpoint    Operation = "checkpoint"
	OpCleanLog      Operation = "clean the log of"
	OpSetProperties Operation = "set properties of"
)

// CheckSupported refuses an operation that is not known to be safe on this table.
func (s *Snapshot) CheckSupported(operation Operation) error { return errPending }

// Transaction is the content of one commit.
type Transaction struct {
	Operation  string
	Parameters map[string]string
	Metrics    map[string]int64
	Tags       map[string]string
	// Adds need NumRecords, or statistics that give it, on a table with row tracking.
	Adds []*Add
	// Removes are live files of the snapshot, read with AllFields.
	Removes    []*Add
	Metadata   *Metadata
	DataChange bool
}

// Commit writes the transaction as the next free version.
func (s *Snapshot) Commit(ctx context.Context, transaction Transaction) (int64, error) {
	return 0, errPending
}

// NewFilePath gives the log's path for a new data file. The extension is such as ".snappy.parquet".
func (s *Snapshot) NewFilePath(partitionValues map[string]*string, extension string) string {
	return ""
}

// Property gives a table property; keys match in any letter case.
func (m *Metadata) Property(key string) (string, bool) { return "", false }

// Enabled reports whether a property is "true".
func (m *Metadata) Enabled(key string) bool { return false }

// TargetFileSize is delta.targetFileSize in bytes, or 0 if it is not set.
func (m *Metadata) TargetFileSize() (int64, error) { return 0, errPending }

// DeletedFileRetention is how long removed files must be kept.
func (m *Metadata) DeletedFileRetention() (time.Duration, error) { return 0, errPending }

// LogRetention is how long commits must be kept.
func (m *Metadata) LogRetention() (time.Duration, error) { return 0, errPending }

// CheckpointInterval is the number of commits between checkpoints.
func (m *Metadata) CheckpointInterval() (int64, error) { return 0, errPending }

// IndexedColumns is how many leading leaf columns get statistics; negative means all.
func (m *Metadata) IndexedColumns() (int64, error) { return 0, errPending }

// StringPrefixLength is the number of characters kept in a string's bounds.
func (m *Metadata) StringPrefixLength() (int64, error) { return 0, errPending }

// StatsColumns gives the logical path of each column in delta.dataSkippingStatsColumns, or nil if it is not set.
func (m *Metadata) StatsColumns() ([][]string, error) { return nil, errPending }

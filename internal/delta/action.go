package delta

// Add is a live data file. Strings are exactly as the log spells them, so that a remove can repeat them.
type Add struct {
	Path                    string // a URI, still percent-encoded
	PartitionValues         map[string]*string
	Size                    int64
	ModificationTime        int64
	Stats                   string // JSON, or empty
	Tags                    map[string]string
	DeletionVector          *DeletionVector
	BaseRowID               *int64
	DefaultRowCommitVersion *int64
	ClusteringProvider      string

	// NumRecords comes from the statistics and counts deleted rows too. It is -1 when unknown.
	NumRecords int64
}

// DeletionVector describes where a file's deleted row indexes are kept.
type DeletionVector struct {
	StorageType    string
	PathOrInlineDV string
	Offset         *int32
	SizeInBytes    int32
	Cardinality    int64
}

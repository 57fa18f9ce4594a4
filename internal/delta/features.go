package delta

import (
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/refusal"
)

// From these versions on, a protocol lists its features by name.
const (
	readerFeaturesVersion = 3
	writerFeaturesVersion = 7
)

const (
	clusteringDomain  = "delta.clustering"
	rowTrackingDomain = "delta.rowTracking"
)

// legacyWriterFeatures lists the features that each older writer version adds to the one before.
var legacyWriterFeatures = [writerFeaturesVersion][]string{
	2: {"appendOnly", "invariants"},
	3: {"checkConstraints"},
	4: {"changeDataFeed", "generatedColumns"},
	5: {"columnMapping"},
	6: {"identityColumns"},
}

// writableFeatures lists the features whose writer rules laketune knows. CheckSupported decides what each one allows.
var writableFeatures = []string{
	"allowColumnDefaults", "appendOnly", "catalogManaged", "changeDataFeed", "checkConstraints",
	"checkpointProtection", "clustering", "collations", "collations-preview", "columnMapping", "deletionVectors",
	"domainMetadata", "generatedColumns", "icebergCompatV1", "icebergCompatV2", "identityColumns",
	"inCommitTimestamp", "inCommitTimestamp-preview", "invariants", "materializePartitionColumns", "rowTracking",
	"timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck", "variantShredding",
	"variantShredding-preview", "variantType", "variantType-preview",
}

// readableFeatures adds the reader features that are known to leave log replay as it is. Any other may change which
// files are live, as adaptiveMetadata-preview and redirectReaderWriter-preview do.
var readableFeatures = slices.Concat(writableFeatures, []string{
	"catalogOwned", "catalogOwned-preview", "geospatial", "geospatial-dev", "timestampNanos", "timestampWithoutTimezone",
})

func (p Protocol) readerFeatures() []string {
	if p.MinReaderVersion == 2 {
		return append([]string{"columnMapping"}, p.ReaderFeatures...)
	}
	return p.ReaderFeatures
}

func (p Protocol) writerFeatures() []string {
	if p.MinWriterVersion < 0 || p.MinWriterVersion >= writerFeaturesVersion {
		return p.WriterFeatures
	}
	return append(slices.Concat(legacyWriterFeatures[:p.MinWriterVersion+1]...), p.WriterFeatures...)
}

// Features returns the table's features in order, including those that a legacy protocol version implies.
func (p Protocol) Features() []string {
	features := slices.Concat(p.readerFeatures(), p.writerFeatures())
	slices.Sort(features)
	return slices.Compact(features)
}

// HasFeature reports whether the protocol supports a feature, by name, under its preview name or by a legacy version.
func (s *Snapshot) HasFeature(name string) bool {
	matches := func(feature string) bool { return strings.TrimSuffix(feature, "-preview") == name }
	return slices.ContainsFunc(s.Protocol.writerFeatures(), matches) ||
		slices.ContainsFunc(s.Protocol.readerFeatures(), matches)
}

// unknownFeatures returns the features that are not among the known ones, joined for a message.
func unknownFeatures(features, known []string) string {
	isKnown := func(feature string) bool { return slices.Contains(known, feature) }
	return strings.Join(slices.DeleteFunc(slices.Clone(features), isKnown), ", ")
}

func (p Protocol) checkReadable() error {
	if p.MinReaderVersion > readerFeaturesVersion {
		return refusal.New("the table needs reader version %d, and laketune supports up to %d",
			p.MinReaderVersion, readerFeaturesVersion)
	}
	if unknown := unknownFeatures(p.ReaderFeatures, readableFeatures); unknown != "" {
		return refusal.New("the table has a reader feature that laketune does not support: %s", unknown)
	}
	return nil
}

// assignsRowIDs reports whether each new file needs a base row id, which starts before row tracking is enabled.
func (s *Snapshot) assignsRowIDs() bool {
	return s.HasFeature("rowTracking") && !s.Metadata.Enabled("delta.rowTrackingSuspended")
}

// assignsCommitVersions reports whether each new file needs a default row commit version. Under the preview of type
// widening, Delta 3.2 uses it to tell which files predate a change of type.
func (s *Snapshot) assignsCommitVersions() bool {
	if s.HasFeature("rowTracking") {
		return s.assignsRowIDs()
	}
	return slices.Contains(s.Protocol.WriterFeatures, "typeWidening-preview")
}

// RowTrackingColumns returns the names of the hidden columns that a rewrite must fill, and whether row tracking is
// enabled.
func (s *Snapshot) RowTrackingColumns() (rowID, commitVersion string, enabled bool) {
	if !s.HasFeature("rowTracking") || !s.Metadata.Enabled("delta.enableRowTracking") {
		return "", "", false
	}
	return s.Metadata.Configuration["delta.rowTracking.materializedRowIdColumnName"],
		s.Metadata.Configuration["delta.rowTracking.materializedRowCommitVersionColumnName"], true
}

// hasInCommitTimestamps reports whether each commit must hold its own time. Delta 3.2 has preview names for both the
// feature and its property.
func (s *Snapshot) hasInCommitTimestamps() bool {
	const property = "delta.enableInCommitTimestamps"
	if slices.Contains(s.Protocol.WriterFeatures, "inCommitTimestamp-preview") && s.Metadata.Enabled(property+"-preview") {
		return true
	}
	return s.HasFeature("inCommitTimestamp") && s.Metadata.Enabled(property)
}

package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/laketune/laketune/internal/refusal"
)

// Operation is something that changes a table. It reads as a verb before "this table".
type Operation string

// The operations that the gate knows.
const (
	OpRewrite       Operation = "rewrite"
	OpVacuum        Operation = "vacuum"
	OpCheckpoint    Operation = "checkpoint"
	OpCleanLog      Operation = "clean the log of"
	OpSetProperties Operation = "set properties of"

	opCommit Operation = "commit to"
)

// CheckSupported returns a refusal unless the operation is known to be safe on this table.
func (s *Snapshot) CheckSupported(operation Operation) error {
	obstacle := s.writeObstacle()
	if obstacle == "" && operation != OpCheckpoint { // A checkpoint only restates a version that is already published.
		obstacle = s.outsideStateObstacle()
	}
	if obstacle == "" {
		obstacle = s.operationObstacle(operation)
	}
	if obstacle == "" {
		return nil
	}
	return refusal.New("cannot %s this table: %s", operation, obstacle)
}

// writeObstacle returns the reason why the table cannot be changed at all, or "".
func (s *Snapshot) writeObstacle() string {
	protocol := s.Protocol
	mode := s.Metadata.mappingProperty()
	unknown := unknownFeatures(protocol.Features(), writableFeatures)
	mappable := slices.Contains(protocol.readerFeatures(), "columnMapping") &&
		slices.Contains(protocol.writerFeatures(), "columnMapping")
	switch {
	case protocol.MinWriterVersion > writerFeaturesVersion:
		return fmt.Sprintf("it needs writer version %d, and laketune supports up to %d",
			protocol.MinWriterVersion, writerFeaturesVersion)
	case unknown != "":
		return "it has a writer feature that laketune does not support: " + unknown
	case mode != MappingNone && mode != MappingName && mode != MappingID:
		return fmt.Sprintf("its columnMapping mode %q is unknown", mode)
	case mode != MappingNone && !mappable:
		return "its columnMapping mode is set but its protocol lacks that feature, so engines read it differently"
	}
	return ""
}

// outsideStateObstacle returns a description of state outside the log that a change would leave stale, or "".
func (s *Snapshot) outsideStateObstacle() string {
	if s.HasFeature("catalogManaged") {
		return "it has the feature catalogManaged, so only its catalog may change it"
	}
	if formats := strings.TrimSpace(s.Metadata.Configuration["delta.universalFormat.enabledFormats"]); formats != "" {
		return "UniForm keeps a copy of its metadata for " + formats + ", which would go stale"
	}
	return ""
}

func (s *Snapshot) operationObstacle(operation Operation) string {
	var err error
	switch operation {
	case OpRewrite:
		return s.rewriteObstacle()
	case OpVacuum, OpCheckpoint:
		_, err = s.Metadata.DeletedFileRetention()
	case OpCleanLog:
		if s.Metadata.Disabled("delta.enableExpiredLogCleanup") {
			return "delta.enableExpiredLogCleanup is false"
		}
		_, err = s.Metadata.LogRetention()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func (s *Snapshot) rewriteObstacle() string {
	for _, version := range []string{"V1", "V2"} {
		if s.Metadata.Enabled("delta.enableIcebergCompat" + version) {
			return "it has icebergCompat" + version + " enabled; run OPTIMIZE in Spark"
		}
	}
	rowID, commitVersion, tracked := s.RowTrackingColumns()
	switch provider := s.Metadata.Format.Provider; {
	case provider != "" && !strings.EqualFold(provider, "parquet"):
		return fmt.Sprintf("its files are %q, not Parquet", provider)
	case tracked && (rowID == "" || commitVersion == ""):
		return "rowTracking is enabled, but the table does not name its hidden columns"
	case tracked && !s.assignsRowIDs():
		return "rowTracking is both enabled and suspended"
	}
	return typeObstacle(&s.Schema, "", false)
}

// typeObstacle returns a description of the first column that cannot be written, or "".
func typeObstacle(t *Type, column string, inCollection bool) string {
	switch t.Kind {
	case Unrecognized:
		return fmt.Sprintf("column %s has the type %q, which laketune does not support", column, t.Name)
	case Void:
		if inCollection {
			return fmt.Sprintf("column %s has the type void inside an array or a map", column)
		}
	case Array:
		return typeObstacle(t.Element, column, true)
	case Map:
		return cmp.Or(typeObstacle(t.Key, column, true), typeObstacle(t.Element, column, true))
	case Struct:
		if !slices.ContainsFunc(t.Fields, func(field Field) bool { return field.Type.Kind != Void }) {
			return cmp.Or(column, "the schema") + " is empty or all of the type void, which Parquet cannot store"
		}
		for _, field := range t.Fields {
			name := strings.TrimPrefix(column+"."+field.Name, ".")
			if obstacle := cmp.Or(wideningObstacle(&field, name), typeObstacle(&field.Type, name, inCollection)); obstacle != "" {
				return obstacle
			}
		}
	}
	return ""
}

func wideningObstacle(field *Field, column string) string {
	changes, _ := field.Metadata["delta.typeChanges"].([]any)
	for _, change := range changes {
		recorded, _ := change.(map[string]any)
		from, _ := recorded["fromType"].(string)
		to, _ := recorded["toType"].(string)
		if !isWidening(primitiveType(from), primitiveType(to)) {
			return fmt.Sprintf("column %s was changed from %s to %s, which typeWidening does not allow", column, from, to)
		}
	}
	return ""
}

func isWidening(from, to Type) bool {
	switch from.Kind {
	case Byte, Short, Integer:
		return to.Kind > from.Kind && to.Kind <= Long || to.Kind == Double || to.Kind == Decimal && to.Precision-to.Scale >= 10
	case Long:
		return to.Kind == Decimal && to.Precision-to.Scale >= 20
	case Float:
		return to.Kind == Double
	case Decimal:
		return to.Kind == Decimal && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case Date:
		return to.Kind == TimestampNTZ
	case String: // between char, varchar and string, which are stored alike
		return to.Kind == String
	}
	return false
}

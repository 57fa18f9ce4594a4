package inspect

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/facts"
	"github.com/laketune/laketune/internal/target"
)

// Description is what DESCRIBE DETAIL shows for a table, with its columns.
type Description struct {
	target.Subject
	facts.Totals
	ID                string            `json:"id"`
	Description       *string           `json:"description"`
	CreatedAt         *time.Time        `json:"created_at"`
	LastModified      *time.Time        `json:"last_modified"`
	CheckpointVersion *int64            `json:"checkpoint_version"`
	Columns           []Column          `json:"columns"`
	PartitionColumns  []string          `json:"partition_columns"`
	ClusteringColumns []string          `json:"clustering_columns"`
	Properties        map[string]string `json:"properties"`
	MinReaderVersion  int               `json:"min_reader_version"`
	MinWriterVersion  int               `json:"min_writer_version"`
	Features          []string          `json:"features"`
	// Notes say why the figures may not be the table's latest.
	Notes []string `json:"notes"`
}

// Column is a top-level column, with its type in Spark SQL's notation.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

// Describe returns the description of a table's latest version.
func Describe(ctx context.Context, table target.Table) (Description, error) {
	snapshot, err := table.Snapshot(ctx)
	if err != nil {
		return Description{}, err
	}
	described := describeMetadata(snapshot)
	described.Subject = table.Subject()
	described.Totals, err = facts.Sum(ctx, snapshot, 0, nil)
	if err != nil {
		return Description{}, err
	}
	described.Notes = facts.CatalogNotes(ctx, snapshot)
	clustering, err := snapshot.ClusteringColumns()
	if err != nil {
		return Description{}, err
	}
	for _, path := range clustering {
		described.ClusteringColumns = append(described.ClusteringColumns, logicalName(snapshot.Schema, path))
	}
	latest, err := table.History(ctx, 1)
	if len(latest) > 0 {
		described.LastModified = jsonTime(latest[0].Committed)
	}
	return described, err
}

func describeMetadata(snapshot *delta.Snapshot) Description {
	metadata := snapshot.Metadata
	described := Description{
		ID:                metadata.ID,
		Description:       metadata.Description,
		Columns:           []Column{},
		PartitionColumns:  append([]string{}, metadata.PartitionColumns...),
		ClusteringColumns: []string{},
		Properties:        neverNil(metadata.Configuration),
		MinReaderVersion:  snapshot.Protocol.MinReaderVersion,
		MinWriterVersion:  snapshot.Protocol.MinWriterVersion,
		Features:          append([]string{}, snapshot.Protocol.Features()...),
	}
	if metadata.CreatedTime != nil {
		described.CreatedAt = jsonTime(time.UnixMilli(*metadata.CreatedTime))
	}
	if checkpoint := snapshot.Segment.Checkpoint; checkpoint != nil {
		described.CheckpointVersion = &checkpoint.Version
	}
	for _, field := range snapshot.Schema.Fields {
		described.Columns = append(described.Columns, Column{field.Name, typeName(field.Type), field.Nullable})
	}
	return described
}

func typeName(t delta.Type) string {
	switch t.Kind {
	case delta.Array:
		return "array<" + typeName(*t.Element) + ">"
	case delta.Map:
		return "map<" + typeName(*t.Key) + "," + typeName(*t.Element) + ">"
	case delta.Struct:
		members := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			members[i] = field.Name + ":" + typeName(field.Type)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	default:
		return t.Name
	}
}

// logicalName returns the column name that the user knows for a path of physical names.
func logicalName(parent delta.Type, path []string) string {
	names := make([]string, len(path))
	for i, physical := range path {
		names[i] = physical
		for _, field := range parent.Fields {
			if field.PhysicalName == physical {
				names[i] = field.Name
				parent = field.Type
				break
			}
		}
	}
	return strings.Join(names, ".")
}

// jsonTime returns a time in UTC, or nil if it is unknown or its year does not have four digits.
func jsonTime(t time.Time) *time.Time {
	t = t.UTC()
	if t.Year() < 1000 || t.Year() > 9999 {
		return nil
	}
	return &t
}

// neverNil returns a copy of a map that is never nil, so that JSON shows an empty one as {}.
func neverNil(source map[string]string) map[string]string {
	copied := map[string]string{}
	maps.Copy(copied, source)
	return copied
}

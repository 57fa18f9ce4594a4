package delta

import (
	"context"
	"errors"

	"github.com/laketune/laketune/internal/parquet"
)

// The columns of add that hold its statistics and partition values as typed structs.
const (
	parsedStatsName      = "stats_parsed"
	parsedPartitionsName = "partitionValues_parsed"
)

// checkpointStats lists the forms in which a checkpoint holds statistics.
type checkpointStats struct{ asJSON, asStruct bool }

// checkpointForm is the choice of a checkpoint's optional columns.
type checkpointForm struct {
	checkpointStats
	// Each is nil if the checkpoint omits it.
	parsedStats, parsedPartitions *parquet.Node
}

// chooseForm returns the optional columns of the snapshot's checkpoint. Where delta.checkpoint.writeStatsAsStruct is
// unset, Spark writes the typed structs and the protocol does not, so each is kept if the last checkpoint had it.
func (s *Snapshot) chooseForm(ctx context.Context) (form checkpointForm, err error) {
	const structKey = "delta.checkpoint.writeStatsAsStruct"
	form.asJSON = !s.Metadata.Disabled("delta.checkpoint.writeStatsAsJson")
	if s.Metadata.Disabled(structKey) {
		return form, nil
	}
	previous, err := s.previousAddColumns(ctx)
	if err != nil {
		return form, err
	}
	required := s.Metadata.Enabled(structKey) || !form.asJSON
	if required || previous.Child(parsedPartitionsName) != nil {
		form.parsedPartitions, err = s.parsedPartitionsNode(ctx)
		if err != nil {
			return form, err
		}
	}
	if !required && previous.Child(parsedStatsName) == nil {
		return form, nil
	}
	chosen, err := s.StatsLeaves()
	if err != nil {
		if required {
			return form, err
		}
		return form, nil // A property that does not parse is no reason to go without a checkpoint.
	}
	form.asStruct = true
	form.parsedStats, err = s.parsedStatsNode(ctx, chosen, previous, form.asJSON)
	return form, err
}

// previousAddColumns returns the schema of add in the snapshot's checkpoint, or an empty group.
func (s *Snapshot) previousAddColumns(ctx context.Context) (*parquet.Node, error) {
	var names []string
	if s.Segment.Checkpoint != nil {
		names = s.Segment.Checkpoint.parquetFiles()
	}
	if len(names) == 0 {
		return groupNode("add"), nil
	}
	name := names[len(names)-1] // a sidecar, if there are any
	file := s.loaded[name]
	if file == nil {
		opened, err := s.Table.openCheckpointFile(ctx, name)
		if err != nil {
			return nil, checkpointError(name, err)
		}
		defer opened.close()
		file = opened.File
	}
	if add := file.Schema.Find("add"); add != nil {
		return add, nil
	}
	return groupNode("add"), nil
}

// errFound ends a scan that has its answer.
var errFound = errors.New("found")

// parsedPartitionsNode returns the typed struct of partition values, or nil unless all engines would parse every file's
// values the same way. Engines prune by this struct and trust a null in it. Without it they parse the text, as for a
// commit.
func (s *Snapshot) parsedPartitionsNode(ctx context.Context) (*parquet.Node, error) {
	node := groupNode(parsedPartitionsName)
	for _, field := range s.partitionFields {
		if field.Type.ParquetLeaf() == nil {
			return nil, nil
		}
		node.Children = append(node.Children, typedNode(field.PhysicalName, &field.Type))
	}
	if len(node.Children) == 0 {
		return nil, nil
	}
	var checked string
	err := s.Files(ctx, WithPartitionValues, func(file *Add) error {
		if file.PartitionKey() == checked {
			return nil
		}
		checked = file.PartitionKey()
		for _, leaf := range node.Children {
			if value := file.PartitionValues[leaf.Name]; value != nil && *value != "" && !isUnambiguous(leaf, *value) {
				return errFound
			}
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return nil, nil
	}
	return node, err
}

// isUnambiguous reports whether a partition value has only one interpretation as its column's type. Spark reads a
// timestamp without a zone in the session's zone, and accepts many formats that the protocol does not define.
func isUnambiguous(leaf *parquet.Node, value string) bool {
	if leaf.Logical.Kind == parquet.LogicalTimestamp {
		_, zoned, err := ParseTime(value)
		return err == nil && zoned == leaf.Logical.UTC
	}
	_, parses := appendPlain(nil, leaf, []byte(value), exactly)
	return parses
}

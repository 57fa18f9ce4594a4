package delta

import (
	"encoding/binary"

	"github.com/laketune/laketune/internal/parquet"
)

// Every field is optional, so that whatever is absent is null at its own level.

func typedNode(name string, of *Type) *parquet.Node {
	node := of.ParquetLeaf()
	node.Name, node.Repetition = name, parquet.Optional
	return node
}

func leafNode(name string, kind Kind) *parquet.Node { return typedNode(name, &Type{Kind: kind}) }

func groupNode(name string, children ...*parquet.Node) *parquet.Node {
	return &parquet.Node{Name: name, Repetition: parquet.Optional, Group: true, Children: children}
}

func collectionNode(name string, kind parquet.LogicalKind, repeated *parquet.Node) *parquet.Node {
	node := groupNode(name, repeated)
	node.Logical.Kind, repeated.Repetition = kind, parquet.Repeated
	return node
}

func stringMapNode(name string) *parquet.Node {
	key := leafNode("key", String)
	key.Repetition = parquet.Required
	return collectionNode(name, parquet.LogicalMap, groupNode("key_value", key, leafNode("value", String)))
}

func stringListNode(name string) *parquet.Node {
	return collectionNode(name, parquet.LogicalList, groupNode("list", leafNode("element", String)))
}

func tableActionNodes() []*parquet.Node {
	return []*parquet.Node{
		groupNode("txn", leafNode("appId", String), leafNode("version", Long), leafNode("lastUpdated", Long)),
		groupNode("metaData", leafNode("id", String), leafNode("name", String), leafNode("description", String),
			groupNode("format", leafNode("provider", String), stringMapNode("options")),
			leafNode("schemaString", String), stringListNode("partitionColumns"), stringMapNode("configuration"),
			leafNode("createdTime", Long)),
		groupNode("protocol", leafNode("minReaderVersion", Integer), leafNode("minWriterVersion", Integer),
			stringListNode("readerFeatures"), stringListNode("writerFeatures")),
		groupNode("domainMetadata", leafNode("domain", String), leafNode("configuration", String), leafNode("removed", Boolean)),
	}
}

// fileField is a field of add or remove, with the functions that write it.
type fileField struct {
	node  *parquet.Node
	write func(*shredder, *parquet.Node, *Remove)
	// absent, if set, reports whether the field is null. write is then not called.
	absent func(*Remove) bool
	// long, if set, returns the value of an integer field, so that many can be written at once.
	long func(*Remove) *int64
}

func (f *fileField) shred(s *shredder, file *Remove) {
	if f.absent != nil && f.absent(file) {
		s.null(f.node, 0)
	} else {
		f.write(s, f.node, file)
	}
}

// shredAll writes the field for each of the files. It is fast if no file has the field, which is true of about half of
// the fields.
func (f *fileField) shredAll(s *shredder, files []fileAction) {
	first := 0
	for f.absent != nil && first < len(files) && f.absent(&files[first].Remove) {
		first++
	}
	s.nullRows(f.node, first, f.node.MaxDef-1)
	if f.long != nil {
		for s.scratch = s.scratch[:0]; first < len(files); first++ {
			number := f.long(&files[first].Remove)
			if number == nil {
				break
			}
			s.scratch = binary.LittleEndian.AppendUint64(s.scratch, uint64(*number))
		}
		s.pages[f.node.Column.Index].AddValues(f.node.Column, s.scratch)
	}
	for i := first; i < len(files); i++ {
		f.shred(s, &files[i].Remove)
	}
}

func textField(name string, get func(*Remove) string) fileField {
	return fileField{
		node: leafNode(name, String), write: func(s *shredder, node *parquet.Node, file *Remove) { s.text(node, 0, get(file)) },
		absent: func(file *Remove) bool { return get(file) == "" },
	}
}

func longField(name string, get func(*Remove) *int64) fileField {
	return fileField{node: leafNode(name, Long), long: get, write: func(s *shredder, node *parquet.Node, file *Remove) {
		s.value(node, 0, appendInteger(s.scratch[:0], node, *get(file)))
	}, absent: func(file *Remove) bool { return get(file) == nil }}
}

func flagField(name string, get func(*Remove) bool) fileField {
	return fileField{node: leafNode(name, Boolean), write: func(s *shredder, node *parquet.Node, file *Remove) {
		s.value(node, 0, appendBoolean(s.scratch[:0], get(file)))
	}}
}

func sharedFileFields() []fileField {
	vector := groupNode("deletionVector", leafNode("storageType", String), leafNode("pathOrInlineDv", String),
		leafNode("offset", Integer), leafNode("sizeInBytes", Integer), leafNode("cardinality", Long))
	return []fileField{
		textField("path", func(file *Remove) string { return file.Path }),
		{node: stringMapNode("partitionValues"), write: func(s *shredder, node *parquet.Node, file *Remove) {
			shredMap(s, node, file.PartitionValues, func(value *string) *string { return value })
		}},
		longField("size", func(file *Remove) *int64 { return &file.Size }),
		flagField("dataChange", func(*Remove) bool { return false }),
		{
			node: vector, write: func(s *shredder, node *parquet.Node, file *Remove) { s.marshal(node, file.DeletionVector) },
			absent: func(file *Remove) bool { return file.DeletionVector == nil },
		},
		longField("baseRowId", func(file *Remove) *int64 { return file.BaseRowID }),
		longField("defaultRowCommitVersion", func(file *Remove) *int64 { return file.DefaultRowCommitVersion }),
	}
}

func removeFields() []fileField {
	return append(sharedFileFields(),
		longField("deletionTimestamp", func(file *Remove) *int64 { return &file.DeletionTimestamp }),
		flagField("extendedFileMetadata", func(file *Remove) bool { return file.ExtendedFileMetadata }))
}

func addFields(form checkpointForm) []fileField {
	fields := append(sharedFileFields(),
		longField("modificationTime", func(file *Remove) *int64 { return &file.ModificationTime }),
		fileField{node: stringMapNode("tags"), write: func(s *shredder, node *parquet.Node, file *Remove) {
			shredMap(s, node, file.Tags, func(value string) *string { return &value })
		}, absent: func(file *Remove) bool { return file.Tags == nil }},
		textField("clusteringProvider", func(file *Remove) string { return file.ClusteringProvider }))
	if form.asJSON {
		fields = append(fields, textField("stats", func(file *Remove) string { return file.Stats }))
	}
	if form.parsedPartitions != nil {
		fields = append(fields, fileField{node: form.parsedPartitions, write: (*shredder).parsedPartitionValues})
	}
	if form.parsedStats != nil {
		fields = append(fields, fileField{node: form.parsedStats, write: (*shredder).parsedStats})
	}
	return fields
}

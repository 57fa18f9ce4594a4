package parquettest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/laketune/laketune/internal/parquet"
)

// Style is how a file is encoded. The zero value is one row group of uncompressed V1 pages, PLAIN.
type Style struct {
	Properties   []arrow.WriterProperty
	RowGroupRows int
	KeyValues    map[string]string
}

// Pick returns one of the choices at random.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// RandomStyle returns a style with random settings, none of which changes a file's values.
func RandomStyle(random *rand.Rand, of *parquet.Schema) Style {
	codecs := compress.Codecs
	style := Style{RowGroupRows: Pick(random, 0, 0, 7, 100), Properties: []arrow.WriterProperty{
		arrow.WithCompression(Pick(random, codecs.Snappy, codecs.Snappy, codecs.Uncompressed, codecs.Zstd, codecs.Gzip, codecs.Lz4Raw)),
		arrow.WithDataPageVersion(Pick(random, arrow.DataPageV1, arrow.DataPageV2)),
		arrow.WithDataPageSize(Pick[int64](random, 32, 500, 1<<20)),
		arrow.WithDictionaryPageSizeLimit(Pick[int64](random, 64, 1<<20)),
		arrow.WithBatchSize(Pick[int64](random, 5, 1024)),
	}}
	all := arrow.Encodings
	others := map[parquet.PhysicalType][]arrow.Encoding{
		parquet.Boolean: {all.RLE}, parquet.Int32: {all.ByteStreamSplit}, parquet.Int64: {all.DeltaBinaryPacked},
		parquet.Double: {all.ByteStreamSplit}, parquet.ByteArray: {all.DeltaByteArray, all.DeltaLengthByteArray},
	}
	for _, column := range of.Columns {
		style.Properties = append(style.Properties,
			arrow.WithDictionaryFor(column.String(), random.IntN(2) == 0),
			arrow.WithEncodingFor(column.String(), Pick(random, append(others[column.Type], all.Plain, all.Plain)...)))
	}
	return style
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write returns a file of the rows, written by arrow-go.
func Write(t testing.TB, of *parquet.Schema, rows []Group, style Style) []byte {
	t.Helper()
	var groups []Columns
	for part := range slices.Chunk(rows, cmp.Or(style.RowGroupRows, len(rows)+1)) {
		groups = append(groups, Shred(of, part))
	}
	return WriteColumns(t, of, style, groups...)
}

// WriteColumns is Write for row groups that are shredded already.
func WriteColumns(t testing.TB, of *parquet.Schema, style Style, groups ...Columns) []byte {
	t.Helper()
	var out bytes.Buffer
	properties := arrow.NewWriterProperties(append([]arrow.WriterProperty{arrow.WithDictionaryDefault(false)}, style.Properties...)...)
	writer := file.NewParquetWriter(&out, arrowNode(t, of.Root).(*schema.GroupNode), file.WithWriterProps(properties))
	for key, value := range style.KeyValues {
		must(t, writer.AppendKeyValueMetadata(key, value))
	}
	for _, columns := range groups {
		group, err := writer.AppendRowGroupChecked()
		must(t, err)
		for i, entries := range columns {
			chunk, err := group.NextColumn()
			must(t, err)
			must(t, writeChunk(chunk, of.Columns[i], entries))
		}
		must(t, group.Close())
	}
	must(t, writer.Close())
	return out.Bytes()
}

func arrowNode(t testing.TB, node *parquet.Node) schema.Node {
	id, repetition := int32(-1), arrow.Repetition(node.Repetition)
	if node.FieldID != nil {
		id = *node.FieldID
	}
	if !node.Group {
		leaf, err := schema.NewPrimitiveNodeLogical(node.Name, repetition, arrowLogical(node.Logical), arrow.Type(node.Type), node.Length, id)
		must(t, err)
		return leaf
	}
	var fields schema.FieldList
	for _, child := range node.Children {
		fields = append(fields, arrowNode(t, child))
	}
	group, err := schema.NewGroupNodeLogical(node.Name, repetition, fields, arrowLogical(node.Logical), id)
	must(t, err)
	return group
}

func arrowLogical(logical parquet.Logical) schema.LogicalType {
	switch logical.Kind {
	case parquet.LogicalString:
		return schema.StringLogicalType{}
	case parquet.LogicalList:
		return schema.NewListLogicalType()
	case parquet.LogicalMap:
		return schema.MapLogicalType{}
	case parquet.LogicalVariant:
		return schema.VariantLogicalType{}
	case parquet.LogicalDate:
		return schema.DateLogicalType{}
	case parquet.LogicalDecimal:
		return schema.NewDecimalLogicalType(int32(logical.Precision), int32(logical.Scale))
	case parquet.LogicalInteger:
		return schema.NewIntLogicalType(int8(logical.Bits), !logical.Unsigned)
	case parquet.LogicalTimestamp:
		return schema.NewTimestampLogicalType(logical.UTC, schema.TimeUnitType(logical.Unit-parquet.Millis))
	}
	return nil
}

func writeChunk(chunk file.ColumnChunkWriter, column *parquet.Column, entries []Entry) error {
	switch typed := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.Int32ColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.Int64ColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.Int96ColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.Float32ColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.Float64ColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	case *file.ByteArrayColumnChunkWriter:
		return writeAs(typed.WriteBatch, column, entries)
	}
	return writeAs(chunk.(*file.FixedLenByteArrayColumnChunkWriter).WriteBatch, column, entries)
}

func writeAs[T any](write func([]T, []int16, []int16) (int64, error), column *parquet.Column, entries []Entry) error {
	var values []T
	var reps, defs []int16
	for _, entry := range entries {
		reps, defs = append(reps, int16(entry.Rep)), append(defs, int16(entry.Def))
		if entry.Def < column.MaxDef {
			continue
		}
		var value T
		switch into := any(&value).(type) {
		case *arrow.ByteArray:
			*into = []byte(entry.Value)
		case *arrow.FixedLenByteArray:
			*into = []byte(entry.Value)
		default:
			if _, err := binary.Decode([]byte(entry.Value), binary.LittleEndian, into); err != nil {
				return err
			}
		}
		values = append(values, value)
	}
	if column.MaxRep == 0 {
		reps = nil
	}
	if column.MaxDef == 0 {
		defs = nil
	}
	_, err := write(values, defs, reps)
	return err
}

// Read returns a file's entries as arrow-go reads them.
func Read(data []byte) (_ Columns, err error) {
	defer func() {
		if unknown := recover(); unknown != nil {
			err = fmt.Errorf("arrow-go panicked: %v", unknown)
		}
	}()
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	columns := make(Columns, reader.MetaData().Schema.NumColumns())
	for group := range reader.NumRowGroups() {
		for i := range columns {
			chunk, err := reader.RowGroup(group).Column(i)
			if err != nil {
				return nil, err
			}
			columns[i] = append(columns[i], readChunk(chunk)...)
			if chunk.Err() != nil {
				return nil, fmt.Errorf("column %d: %w", i, chunk.Err())
			}
		}
	}
	return columns, nil
}

func readChunk(chunk file.ColumnChunkReader) []Entry {
	switch typed := chunk.(type) {
	case *file.BooleanColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.Int32ColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.Int64ColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.Int96ColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.Float32ColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.Float64ColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	case *file.ByteArrayColumnChunkReader:
		return readAs(chunk, typed.ReadBatch)
	}
	return readAs(chunk, chunk.(*file.FixedLenByteArrayColumnChunkReader).ReadBatch)
}

func readAs[T any](chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error)) (entries []Entry) {
	const batch = 256
	for chunk.HasNext() {
		values, reps, defs := make([]T, batch), make([]int16, batch), make([]int16, batch)
		count, _, err := read(batch, values, defs, reps)
		if err != nil || count == 0 {
			break
		}
		for i := range count {
			entry := Entry{Rep: uint8(reps[i]), Def: uint8(defs[i])}
			if defs[i] == chunk.Descriptor().MaxDefinitionLevel() {
				entry.Value, values = Plain(values[0]), values[1:]
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

package rewrite_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
)

// table is a Delta table whose data files arrow-go writes and reads.
type table struct {
	*Table
	t     *testing.T
	files int
}

func newTable(t *testing.T, protocol, schema string, properties ...string) *table {
	return &table{Table: New(t, protocol, MetadataOf(schema, nil, properties...)), t: t}
}

func schemaOf(fields ...*parquet.Node) *parquet.Schema {
	schema, _ := parquet.NewSchema(fields...)
	return schema
}

func optional(name string, node parquet.Node) *parquet.Node {
	node.Name, node.Repetition = name, parquet.Optional
	return &node
}

func (b *table) add(schema *parquet.Schema, rows []pt.Group, style pt.Style, deleted ...uint64) {
	b.t.Helper()
	b.files++
	data := pt.Write(b.t, schema, rows, style)
	add := &delta.Add{
		Path: fmt.Sprintf("f%03d.parquet", b.files), Size: int64(len(data)),
		NumRecords: int64(len(rows)), Stats: fmt.Sprintf(`{"numRecords":%d}`, len(rows)),
	}
	b.Write(add.Path, string(data))
	var err error
	if len(deleted) > 0 {
		add.DeletionVector, err = b.WriteDeletionVector(b.t.Context(), roaring64.BitmapOf(deleted...))
		Must(b.t, err)
	}
	_, err = b.Latest().Commit(b.t.Context(), delta.Transaction{Operation: "WRITE", Adds: []*delta.Add{add}, DataChange: true})
	Must(b.t, err)
}

// addValues adds a file of one column, c. A value is nil, text or a number.
func (b *table) addValues(node parquet.Node, keys map[string]string, values ...any) {
	b.t.Helper()
	rows := make([]pt.Group, len(values))
	for i, value := range values {
		if _, isText := value.(string); !isText && value != nil {
			value = pt.Plain(value)
		}
		rows[i] = pt.Group{"c": value}
	}
	b.add(schemaOf(optional("c", node)), rows, pt.Style{KeyValues: keys})
}

// bins puts the live files, in order, into bins of the given size.
func (b *table) bins(size int) [][]delta.Add {
	var files []delta.Add
	for _, file := range b.Live() {
		files = append(files, *file)
	}
	return slices.Collect(slices.Chunk(files, size))
}

func (b *table) rewriteVia(store storage.Store, options rewrite.Options) (rewrite.Result, error) {
	bins := b.bins(1000)
	snapshot, err := b.Via(store).Snapshot(b.t.Context())
	if err != nil {
		return rewrite.Result{}, err
	}
	return rewrite.Run(b.t.Context(), snapshot, bins, options)
}

func (b *table) rewrite() rewrite.Result {
	b.t.Helper()
	result, err := b.rewriteVia(b.Store, rewrite.Options{})
	Must(b.t, err)
	return result
}

func (b *table) footer(add *delta.Add) *parquet.File {
	file, err := parquet.OpenBytes([]byte(b.Read(add.Path)), nil)
	Must(b.t, err)
	return file
}

func (b *table) columns(add *delta.Add) pt.Columns {
	columns, err := pt.Read([]byte(b.Read(add.Path)))
	Must(b.t, err)
	return columns
}

// rows returns the stored rows of all live files, sorted.
func (b *table) rows() (rows []string) {
	for _, file := range b.Live() {
		rows = append(rows, b.columns(file).Rows()...)
	}
	slices.Sort(rows)
	return rows
}

var long = parquet.Node{Type: parquet.Int64}

// numbers is a table of three files of one long column.
func numbers(t *testing.T) *table {
	b := newTable(t, Legacy, Struct(Column("c", "long")))
	for i := range int64(3) {
		b.addValues(long, nil, 1000+i, nil, 2000+i)
	}
	return b
}

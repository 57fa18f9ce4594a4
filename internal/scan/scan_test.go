package scan_test

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/scan"
	"github.com/laketune/laketune/internal/storage"
)

// remote makes a store look as if it were across a network.
type remote struct{ storage.Store }

func (remote) Remote() bool { return true }

// evolvedTable returns a table and its one file, which stores the numbers 10 to 13 in an INT32 column n and in a column
// that the table lacks. The table has n as a long, and a column that the file lacks. The second row is deleted.
func evolvedTable(t *testing.T, footerKeys map[string]string) (*Table, *delta.Add) {
	table := New(t, Features("+deletionVectors"), MetadataOf(Struct(Column("added", "long"), Column("n", "long")), nil))
	schema, err := parquet.NewSchema(
		&parquet.Node{Name: "n", Type: parquet.Int32, Repetition: parquet.Optional},
		&parquet.Node{Name: "dropped", Type: parquet.Int32, Repetition: parquet.Optional},
	)
	Must(t, err)
	var rows []pt.Group
	for i := range int32(4) {
		rows = append(rows, pt.Group{"n": pt.Plain(10 + i), "dropped": pt.Plain(10 + i)})
	}
	data := pt.Write(t, schema, rows, pt.Style{KeyValues: footerKeys})
	table.Write("f.parquet", string(data))
	vector, err := table.WriteDeletionVector(t.Context(), roaring64.BitmapOf(1))
	Must(t, err)
	return table, &delta.Add{Path: "f.parquet", Size: int64(len(data)), NumRecords: 4, DeletionVector: vector}
}

// longsOf returns the values of a flat column of longs, and the number of its nulls.
func longsOf(t *testing.T, pages parquet.PageSource) (values []int64, nulls int) {
	defer pages.Close()
	for {
		page, err := pages.Next()
		if errors.Is(err, io.EOF) {
			return values, nulls
		}
		Must(t, err)
		nulls += page.Rows - page.Len()
		for i := range page.Len() {
			Equal(t, "a value's width", len(page.Value(i)), 8)
			values = append(values, parquet.Integer(page.Value(i)))
		}
	}
}

func TestAFileIsReadInTheTablesSchemaWithoutItsDeletedRows(t *testing.T) {
	table, add := evolvedTable(t, nil)
	for name, test := range map[string]struct {
		store       storage.Store
		bufferBytes int64
	}{"whole": {table.Store, 1 << 20}, "by pages": {table.Store, 0}, "by ranges": {remote{table.Store}, 0}} {
		t.Run(name, func(t *testing.T) {
			opener := &scan.Opener{Table: table.Via(test.store)}
			file, err := opener.Open(t.Context(), add, scan.OpenOptions{BufferBytes: test.bufferBytes})
			Must(t, err)
			shape, err := scan.NewMapper(table.Latest()).ShapeOf(file, scan.ShapeOptions{})
			Must(t, err)
			reader, err := shape.Read(file)
			Must(t, err)
			defer reader.Close()
			Equal(t, "drops columns", reader.DropsColumns(), true)
			Equal(t, "rows left", reader.Left().Rows, 3)

			segment, err := reader.Next()
			Must(t, err)
			defer segment.Release()
			values, nulls := longsOf(t, segment.Pages(shape.Schema.Find("n").Column.Index))
			Equal(t, "values of n", values, []int64{10, 12, 13})
			Equal(t, "nulls of n", nulls, 0)
			_, nulls = longsOf(t, segment.Pages(shape.Schema.Find("added").Column.Index))
			Equal(t, "nulls of the added column", nulls, 3)
			_, err = reader.Next()
			Equal(t, "the end", errors.Is(err, io.EOF), true)
		})
	}
}

func TestTheFooterShowsVOrder(t *testing.T) {
	for mark, want := range map[string]bool{"true": true, "TRUE": true, "false": false, "": false} {
		table, add := evolvedTable(t, map[string]string{"com.microsoft.parquet.vorder.enabled": mark})
		opener := &scan.Opener{Table: table.Via(table.Store)}
		footer, err := opener.CheckedFooter(t.Context(), add)
		Must(t, err)
		Equal(t, "V-Ordered with the mark "+mark, scan.IsVOrdered(footer), want)
	}
}

func TestAFileThatContradictsTheLogIsAnError(t *testing.T) {
	table, add := evolvedTable(t, nil)
	opener := &scan.Opener{Table: table.Via(table.Store)}

	add.NumRecords++
	_, err := opener.Open(t.Context(), add, scan.OpenOptions{})
	Fails(t, err, "it has 4 rows, but the log says 5")

	add.Size++
	_, err = opener.CheckedFooter(t.Context(), add)
	Equal(t, "a wrong size is corruption", errors.Is(err, parquet.ErrCorrupt), true)
	footer, err := opener.Footer(t.Context(), add)
	Must(t, err)
	Equal(t, "rows in the unchecked footer", footer.Rows(), 4)

	table.Delete(add.Path)
	_, err = opener.Open(t.Context(), add, scan.OpenOptions{})
	Equal(t, "a missing file does not exist", errors.Is(err, fs.ErrNotExist), true)
}

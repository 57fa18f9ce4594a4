package parquet_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/thrift"
)

// integersAt follows field ids through a message, and through every element of the lists, whose ids are given negated.
func integersAt(r *thrift.Reader, path ...int) (found []int64) {
	if len(path) == 0 {
		return []int64{r.Int()}
	}
	for id := range r.Fields {
		switch path[0] {
		case id:
			found = integersAt(r, path[1:]...)
		case -id:
			for range r.Elements {
				found = append(found, integersAt(r, path[1:]...)...)
			}
		}
	}
	return found
}

// inChunks gives a field of each ColumnChunk in a file's footer.
func inChunks(file []byte, path ...int) []int64 {
	end := len(file) - 8
	footer := thrift.NewReader(file[end-int(binary.LittleEndian.Uint32(file[end:])) : end])
	return integersAt(&footer, append([]int{-4, -1}, path...)...)
}

func TestFloatingColumnsCountTheirNaNs(t *testing.T) {
	const metaData, statistics, nanCount, columnIndexOffset, nanCounts = 3, 12, 9, 6, 8
	nan := math.NaN()
	for _, indexed := range []bool{false, true} {
		style := arrow.WithDictionaryDefault(indexed)
		doubles, _ := oneColumn(t, parquet.Node{Type: parquet.Double}, []float64{nan, 1, nan, 1, 2, 3, nan}, style)
		floats, _ := oneColumn(t, parquet.Node{Type: parquet.Float}, []float32{float32(nan), 1, float32(nan), 1, 2, 3, float32(nan)}, style)
		longs, _ := oneColumn(t, parquet.Node{Type: parquet.Int64}, []int64{-1, -1}, style)
		for _, options := range []parquet.WriterOptions{usual, {}, {PageBytes: 1}} {
			for _, data := range [][]byte{doubles, floats} {
				out := rewritten(t, data, options, nil, 9, 3)
				if got := inChunks(out, metaData, statistics, nanCount); !slices.Equal(got, []int64{2, 0, 1}) {
					t.Errorf("the row groups count %v NaNs", got)
				}
				want := []int64{0}
				if options.PageBytes == 1 {
					want = []int64{0, 0, 0}
				}
				index := thrift.NewReader(out[inChunks(out, columnIndexOffset)[0]:])
				if got := integersAt(&index, -nanCounts); !slices.Equal(got, want) {
					t.Errorf("the pages count %v NaNs, not %v", got, want)
				}
			}
			if got := inChunks(rewritten(t, longs, options, nil, 9, 3), metaData, statistics, nanCount); got != nil {
				t.Errorf("integers count %v NaNs", got)
			}
		}
	}
}

func TestSplicedPagesCountTheirNaNs(t *testing.T) {
	const metaData, statistics, nanCount = 3, 12, 9
	values := make([]float64, 30_000)
	for i := range values {
		values[i] = []float64{float64(i), math.NaN()}[i%100/99]
	}
	data, _ := oneColumn(t, parquet.Node{Type: parquet.Double}, values,
		arrow.WithCompression(compress.Codecs.Snappy), arrow.WithDataPageSize(40<<10), arrow.WithDictionaryDefault(false))
	out := rewritten(t, data, parquet.WriterOptions{Codec: parquet.Snappy}, nil, 9999, 20_000)
	if got := inChunks(out, metaData, statistics, nanCount); !slices.Equal(got, []int64{200, 100}) {
		t.Errorf("the row groups count %v NaNs", got)
	}
}

func TestBoundsNeedAnOrderThatIsKnown(t *testing.T) {
	const absent, ofType, ieee754, future = 0, 1, 2, 9
	for _, test := range []struct {
		physical parquet.PhysicalType
		order    byte
		kept     bool
	}{
		{parquet.Int64, ofType, true}, {parquet.Int64, absent, true}, {parquet.Int64, future, false},
		{parquet.ByteArray, ofType, true}, {parquet.ByteArray, absent, false},
		{parquet.Double, ieee754, true}, {parquet.Int64, ieee754, false},
	} {
		data, _ := oneColumn(t, parquet.Node{Type: test.physical}, []string{"12345678"})
		data = rewritten(t, data, usual, nil, 9, 9)
		// Our footers end with column_orders: the field's header, the list's, the union's one field, and three stops.
		orders := data[len(data)-8-6:]
		if !bytes.HasPrefix(orders, []byte{0x19, 0x1c, 0x1c, 0, 0, 0}) {
			t.Fatalf("the footer ends in %x", orders)
		}
		if test.order == absent {
			orders[0] = 0xf9 // a field that no reader knows
		} else {
			orders[2] = test.order<<4 | byte(thrift.Struct)
		}
		if chunk := firstChunk(t, data); (chunk.Min != nil) != test.kept || (chunk.Max != nil) != test.kept || chunk.Nulls != 0 {
			t.Errorf("%+v: the chunk is %+v", test, chunk)
		}
	}
}

func TestMapKeyValueOnTheOuterGroupMeansAMap(t *testing.T) {
	const mapKeyValue = 2
	w := thrift.Writer{Data: []byte("PAR1")}
	group := func(name string, repetition parquet.Repetition) {
		w.Struct(thrift.Element, func() {
			w.I32(3, int(repetition))
			w.Bytes(4, []byte(name))
			if w.I32(5, 1); name != "schema" {
				w.I32(6, mapKeyValue)
			}
		})
	}
	w.Struct(thrift.Element, func() {
		w.List(2, thrift.Struct, 4)
		group("schema", parquet.Required)
		group("m", parquet.Optional)
		group("pairs", parquet.Repeated)
		w.Struct(thrift.Element, func() {
			w.I32(1, int(parquet.Int32))
			w.Bytes(4, []byte("key"))
		})
	})
	file, err := parquet.OpenBytes(append(binary.LittleEndian.AppendUint32(w.Data, uint32(len(w.Data)-4)), "PAR1"...), nil)
	must(t, err)
	outer, inner := file.Schema.Find("m").Logical.Kind, file.Schema.Find("m", "pairs").Logical.Kind
	if outer != parquet.LogicalMap || inner != parquet.LogicalNone {
		t.Errorf("the kinds are %d and %d", outer, inner)
	}
}

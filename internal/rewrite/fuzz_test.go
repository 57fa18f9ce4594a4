package rewrite_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/laketune/laketune/internal/bug"
	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/memory/memorytest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage"
)

// FuzzRewrite rewrites a table of each type whose data file has one column, c, that may or may not be of that type.
func FuzzRewrite(f *testing.F) {
	text := parquet.Node{Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}}
	group := func(kind parquet.LogicalKind, children ...*parquet.Node) parquet.Node {
		return parquet.Node{Group: true, Logical: parquet.Logical{Kind: kind}, Children: children}
	}
	repeated := func(children ...*parquet.Node) *parquet.Node {
		return &parquet.Node{Name: "list", Group: true, Repetition: parquet.Repeated, Children: children}
	}
	decimal := parquet.Logical{Kind: parquet.LogicalDecimal, Precision: 9, Scale: 2}
	stamp := parquet.Logical{Kind: parquet.LogicalTimestamp, Unit: parquet.Millis, UTC: true}
	one, four := pt.Plain(int64(1)), pt.Plain(int32(4))
	kinds := []struct {
		kind  string
		node  parquet.Node
		value any
	}{
		{"long", parquet.Node{Type: parquet.Int32}, four}, {"double", parquet.Node{Type: parquet.Double}, one}, {"string", text, "é"},
		{"boolean", parquet.Node{Type: parquet.Boolean}, "\x01"}, {"timestamp", parquet.Node{Type: parquet.Int96}, one + four},
		{"timestamp", parquet.Node{Type: parquet.Int64, Logical: stamp}, one},
		{"decimal(24,4)", parquet.Node{Type: parquet.ByteArray, Logical: decimal}, "\x01\x02"},
		{"decimal(9,2)", parquet.Node{Type: parquet.FixedLenByteArray, Length: 4, Logical: decimal}, four},
		{Struct(Column("a", "long"), Column("b", "string"), Column("z", "date")), group(0, optional("a", long), optional("b", text)), pt.Group{"a": one}},
		{
			`{"type":"array","elementType":"string","containsNull":true}`, group(parquet.LogicalList, repeated(optional("element", text))),
			pt.Group{"list": []any{pt.Group{"element": "x"}, pt.Group{}}},
		},
		{
			`{"type":"map","keyType":"long","valueType":"string","valueContainsNull":true}`,
			group(parquet.LogicalMap, repeated(&parquet.Node{Name: "key", Type: parquet.Int64}, optional("value", text))),
			pt.Group{"list": []any{pt.Group{"key": one, "value": "x"}}},
		},
		{
			"variant", group(0, &parquet.Node{Name: "metadata", Type: parquet.ByteArray},
				optional("value", parquet.Node{Type: parquet.ByteArray}), optional("typed_value", long)),
			pt.Group{"metadata": "\x01\x00\x00", "typed_value": one},
		},
	}
	for i, seed := range kinds {
		schema, rows := schemaOf(optional("c", seed.node)), []pt.Group{{"c": seed.value}, {}, {"c": seed.value}}
		f.Add(pt.Write(f, schema, rows, pt.Style{}), uint8(i), false, i%2 == 0)
		f.Add(pt.Write(f, schema, rows, pt.RandomStyle(rand.New(rand.NewPCG(uint64(i), 0)), schema)), uint8(i), true, i%2 == 1)
	}
	f.Fuzz(func(t *testing.T, data []byte, kind uint8, deletes, sorts bool) {
		// Files that do not open are FuzzFile's, and many rows are only slow.
		if file, err := parquet.OpenBytes(data, nil); err != nil || file.Rows() > 1<<16 {
			t.Skip()
		}
		memorytest.Cap(t, 1<<30)
		b := newTable(t, Features("+deletionVectors", "+variantType", "+variantShredding", "+typeWidening"),
			Struct(Column("c", kinds[int(kind)%len(kinds)].kind), Column("absent", "long")))
		options := rewrite.Options{Budget: memory.Of(memory.Minimum)}
		if column := "absent"; sorts {
			if int(kind)%len(kinds) < 8 {
				column = "c"
			}
			options.Rules = b.sortingBy([]string{column})
		}
		if err := b.rewriteTwice(data, deletes, options); errors.Is(err, bug.ErrPanic) || errors.Is(err, rewrite.ErrRowsChanged) {
			t.Fatal(err)
		} else if err == nil {
			b.rows() // Another reader takes what was written.
		}
	})
}

// rewriteTwice merges two copies of a file. If that fails, it must leave the table as it was.
func (b *table) rewriteTwice(data []byte, deletes bool, options rewrite.Options) (err error) {
	adds := []*delta.Add{{Path: "a", Size: int64(len(data)), NumRecords: -1}, {Path: "b", Size: int64(len(data)), NumRecords: -1}}
	b.Write("a", string(data))
	b.Write("b", string(data))
	if deletes {
		adds[0].DeletionVector, err = b.WriteDeletionVector(b.t.Context(), roaring64.BitmapOf(0))
		Must(b.t, err)
	}
	_, err = b.Latest().Commit(b.t.Context(), delta.Transaction{Operation: "WRITE", Adds: adds, DataChange: true})
	Must(b.t, err)
	before := fmt.Sprint(b.Names(""), b.Names(delta.LogFolder))
	if _, err = b.rewriteVia(b.Store, options); err != nil {
		Equal(b.t, "files after a failure", fmt.Sprint(b.Names(""), b.Names(delta.LogFolder)), before)
	}
	return err
}

func TestGigabytesOfOneValueAreNotSpelledOut(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "string")))
	// Short distinct values make the sort give up its dictionary and take many rows at a time.
	var short []any
	for i := range 20_000 {
		short = append(short, fmt.Sprint(i, strings.Repeat("-", 60)))
	}
	b.addValues(parquet.Node{Type: parquet.ByteArray}, nil, short...)
	data := pt.Repetitive(5000, 1<<20, "c")
	b.Write("g", string(data))
	b.WriteCommit(2, Add("g", fmt.Sprintf(`"size":%d`, len(data))))
	memorytest.Cap(t, 384<<20)
	for _, rules := range []layout.Rules{{}, b.sortingBy([]string{"c"})} {
		_, err := b.rewriteVia(b.Store, rewrite.Options{Budget: memory.Of(memory.Minimum), Rules: rules})
		Fails(t, err, "needs --memory")
	}
}

// panicking is a store that stands for a bug, in whichever goroutine reads or writes a data file.
type panicking struct {
	storage.Store
	calls *atomic.Int64 // until the panic
}

func (p panicking) step(name string) {
	if strings.HasSuffix(name, ".parquet") && p.calls.Add(-1) == 0 {
		panic("provoked")
	}
}

func (p panicking) Read(ctx context.Context, name string, buf []byte) ([]byte, error) {
	p.step(name)
	return p.Store.Read(ctx, name, buf)
}

func (p panicking) Create(ctx context.Context, name string) (storage.Upload, error) {
	p.step(name)
	return p.Store.Create(ctx, name)
}

func TestAPanicInARewriteIsAnErrorAndLeavesNothingBehind(t *testing.T) {
	const loadsCreateAndReadBack = 3 + 1 + 1
	for call := range int64(loadsCreateAndReadBack) {
		b, calls := numbers(t), new(atomic.Int64)
		calls.Store(call + 1)
		before := b.Names("")
		if _, err := b.rewriteVia(panicking{b.Store, calls}, rewrite.Options{}); !errors.Is(err, bug.ErrPanic) {
			t.Errorf("call %d: %v", call, err)
		}
		Equal(t, "files", b.Names(""), before)
	}
}

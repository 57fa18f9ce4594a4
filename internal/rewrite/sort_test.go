package rewrite_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

func (b *table) sortingBy(paths ...[]string) layout.Rules {
	order, err := layout.OrderBy(b.Latest(), paths)
	Must(b.t, err)
	return layout.Rules{Orders: layout.Orders{Table: order}, Sorting: layout.SortAll, Run: "first"}
}

// sortable returns the paths of the primitives that are not inside a list or a map.
func (m *model) sortable(path []string) (paths [][]string) {
	if m.parts == nil {
		return [][]string{path}
	}
	for i := 0; i < len(m.parts) && m.kind == "struct"; i++ {
		paths = append(paths, m.parts[i].sortable(append(slices.Clip(path), fmt.Sprint("f", i)))...)
	}
	return paths
}

func TestOneColumnIsSortedExactly(t *testing.T) {
	text := logical(parquet.ByteArray, parquet.Logical{Kind: parquet.LogicalString})
	for kind, test := range map[string]struct {
		node   parquet.Node
		sorted []any
	}{
		"long":          {long, []any{nil, int64(math.MinInt64), int64(-1), int64(0), int64(1), int64(1 << 60)}},
		"double":        {parquet.Node{Type: parquet.Double}, []any{nil, math.Inf(-1), -2.5, -1e-300, 1e-300, math.Inf(1), math.NaN()}},
		"string":        {text, []any{nil, "", "000000000000001", "000000000000002", "000000000000003", "é"}},
		"boolean":       {parquet.Node{Type: parquet.Boolean}, []any{nil, false, true}},
		"decimal(24,4)": {forms["decimal(24,4)"][0].node, []any{forms["decimal(24,4)"][0].spell(-9), forms["decimal(24,4)"][0].spell(3)}},
	} {
		t.Run(kind, func(t *testing.T) {
			b, want := newTable(t, Legacy, Struct(Column("c", kind))), newTable(t, Legacy, Struct(Column("c", kind)))
			want.addValues(test.node, nil, test.sorted...)
			for _, value := range slices.Backward(test.sorted) {
				b.addValues(test.node, nil, value)
			}
			_, err := b.rewriteVia(b.Store, rewrite.Options{Rules: b.sortingBy([]string{"c"})})
			Must(t, err)
			Equal(t, "rows", b.columns(b.Live()[0]).Rows(), want.columns(want.Live()[0]).Rows())
		})
	}
}

// The budget holds a small part of the rows, so that they pass through many runs on disk.
func TestSkewedColumnsSortAsWellAsUniformOnes(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	b := newTable(t, Legacy, Struct(Column("skewed", "double"), Column("prefixed", "string")))
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([][]any, 40_000)
	for i := range rows {
		rows[i] = []any{math.Exp(30 * random.Float64()), fmt.Sprintf("customer/europe/north/%09d", random.IntN(1e9))}
	}
	_, err := rewrite.Append(t.Context(), b.Latest(), []rewrite.NewFile{{Rows: rows[:20_000]}, {Rows: rows[20_000:]}})
	Must(t, err)
	before := b.rows()
	result, err := b.rewriteVia(b.Store, rewrite.Options{
		Rules: b.sortingBy([]string{"skewed"}, []string{"prefixed"}), TargetSize: 40 << 10, Budget: memory.Of(1 << 20),
	})
	Must(t, err)
	Equal(t, "rows", b.rows(), before)

	var skewedHits, prefixedHits float64
	for _, file := range result.Added {
		var stats struct {
			MinValues, MaxValues struct {
				Skewed   float64
				Prefixed string
			}
		}
		Must(t, json.Unmarshal([]byte(file.Stats), &stats))
		for _, row := range rows[:1000] {
			if value := row[0].(float64); stats.MinValues.Skewed <= value && value <= stats.MaxValues.Skewed {
				skewedHits += 1e-3
			}
			if value := row[1].(string); stats.MinValues.Prefixed <= value && value <= stats.MaxValues.Prefixed {
				prefixedHits += 1e-3
			}
		}
	}
	if files := float64(len(result.Added)); files < 12 || skewedHits > 1.2*math.Sqrt(files/2) || prefixedHits > 1.2*math.Sqrt(files*2) {
		t.Errorf("of %v files, a filter reads %.1f or %.1f", files, skewedHits, prefixedHits)
	}
	left, err := os.ReadDir(scratch)
	Must(t, err)
	Equal(t, "temporary files", len(left), 0)
}

func TestASortThatChangesAValueIsNeverCommitted(t *testing.T) {
	b := numbers(t)
	rows := []pt.Group{{}, {}, {}}
	for _, value := range []int64{1000, 1001, 1002, 2000, 2001, 2003} {
		rows = append(rows, pt.Group{"c": pt.Plain(value)})
	}
	store := &storagetest.Faulty{Store: b.Store, Before: func(method, name string) {
		if (method == "Read" || method == "Open") && isNewDataFile(name) {
			_ = os.WriteFile(name, pt.Write(t, schemaOf(optional("c", long)), rows, pt.Style{}), 0o600)
		}
	}}
	err := b.leavesNoTrace(func() (rewrite.Result, error) {
		return b.rewriteVia(store, rewrite.Options{Rules: b.sortingBy([]string{"c"})})
	})
	if !errors.Is(err, rewrite.ErrRowsChanged) {
		t.Errorf("the error is %v", err)
	}
}

func TestTooLittleDiskStopsASortBeforeItStarts(t *testing.T) {
	b := numbers(t)
	for folder, cause := range map[string]string{b.Location(): "the sorted files need", os.TempDir(): "TMPDIR"} {
		rewrite.FillDisk(t, folder)
		Fails(t, b.leavesNoTrace(func() (rewrite.Result, error) {
			return b.rewriteVia(b.Store, rewrite.Options{Rules: b.sortingBy([]string{"c"}), Budget: memory.Of(1000)})
		}), cause)
	}
}

func TestAFileRewrittenAloneKeepsItsOrder(t *testing.T) {
	b := numbers(t)
	_, err := b.rewriteVia(b.Store, rewrite.Options{Rules: b.sortingBy([]string{"c"})})
	Must(t, err)
	tags := b.Live()[0].Tags
	Equal(t, "run", tags["LAKETUNE_SORT_RUN"], "first")
	Equal(t, "tags", b.rewrite().Added[0].Tags, tags)
}

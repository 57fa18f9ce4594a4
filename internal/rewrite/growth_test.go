package rewrite_test

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

var textColumn = parquet.Node{Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}}

// guarded has a budget that allows only the smallest pages.
func guarded() rewrite.Options {
	return rewrite.Options{Budget: memory.Of(256 << 10), MustNotGrow: func(*delta.Add) bool { return true }}
}

func denseTable(t *testing.T, files int, properties ...string) *table {
	b := newTable(t, Legacy, Struct(Column("c", "string")), properties...)
	random := rand.New(rand.NewPCG(1, 0))
	for range files {
		rows, style := pt.Dense(random, "c", 40)
		b.add(schemaOf(optional("c", textColumn)), rows, style)
	}
	return b
}

func (b *table) rewriteWith(options rewrite.Options) rewrite.Result {
	b.t.Helper()
	result, err := b.rewriteVia(b.Store, options)
	Must(b.t, err)
	return result
}

func outcome(result rewrite.Result) map[string]int {
	return map[string]int{"removed": len(result.Removed), "left alone": len(result.LeftAlone)}
}

func TestABinThatWouldGrowLeavesNoTrace(t *testing.T) {
	b := denseTable(t, 2)
	before := b.Names(".")
	result := b.rewriteWith(guarded())
	Equal(t, "files", outcome(result), map[string]int{"removed": 0, "left alone": 2})
	Equal(t, "the folder", b.Names("."), before)
	if reason := result.LeftAlone[0].Reason; !strings.Contains(reason, "10% larger") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestGrowthIsJudgedFromASample(t *testing.T) {
	b, options := denseTable(t, 40), guarded()
	var read atomic.Int64
	options.Progress = func(bytes int64) { read.Add(bytes) }
	Equal(t, "files", outcome(b.rewriteWith(options)), map[string]int{"removed": 0, "left alone": 40})
	if all := layout.LiveBinBytes(b.bins(40)[0]); read.Load() > all/3 {
		t.Errorf("%d of %d bytes were read", read.Load(), all)
	}
}

func TestTinyFilesAreMergedBesideDenseOnes(t *testing.T) {
	b := denseTable(t, 2)
	for range 5 {
		b.addValues(textColumn, nil, "x", "y", "z")
	}
	want := b.rows()
	Equal(t, "files", outcome(b.rewriteWith(guarded())), map[string]int{"removed": 5, "left alone": 2})
	Equal(t, "rows", b.rows(), want)
}

func TestOnlyTheFileThatMayGrowDoes(t *testing.T) {
	b, options := denseTable(t, 3), guarded()
	options.Rules.Flawed = map[string]bool{"f002.parquet": true}
	options.MustNotGrow = func(file *delta.Add) bool { return file.Path != "f002.parquet" }
	result := b.rewriteWith(options)
	Equal(t, "files", outcome(result), map[string]int{"removed": 1, "left alone": 2})
	Equal(t, "the file", result.Removed[0].Path, "f002.parquet")
}

func TestASortOrANamedCodecMayGrowABin(t *testing.T) {
	b, options := denseTable(t, 2), guarded()
	options.Rules = b.sortingBy([]string{"c"})
	Equal(t, "sorted", len(b.rewriteWith(options).Removed), 2)
	for codec, removed := range map[string]int{"snappy": 2, "zstd": 0} {
		b = denseTable(t, 2, "delta.parquet.compression.codec="+codec)
		Equal(t, codec, len(b.rewriteWith(guarded()).Removed), removed)
	}
}

func TestDeletingShortRowsIsNoGrowth(t *testing.T) {
	b := newTable(t, Features("+deletionVectors"), Struct(Column("c", "string")))
	rows := []pt.Group{{"c": "a"}, {"c": "b"}, {"c": "c"}, {"c": pt.Noise(rand.New(rand.NewPCG(1, 0)), 100_000)}}
	b.add(schemaOf(optional("c", textColumn)), rows, pt.Style{}, 0, 1, 2)
	Equal(t, "files", outcome(b.rewriteWith(guarded())), map[string]int{"removed": 1, "left alone": 0})
}

func TestFilesWithNoOtherOfTheirKindAreNotWritten(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "date")))
	for _, version := range []string{"2.4.0", "3.5.0"} {
		b.addValues(dateForm.node, map[string]string{"org.apache.spark.version": version}, int32(-700_000))
	}
	store := &storagetest.Faulty{Store: b.Store, Before: func(method, name string) {
		if method == "Create" {
			t.Errorf("%s was written", name)
		}
	}}
	result, err := b.rewriteVia(store, rewrite.Options{})
	Must(t, err)
	Equal(t, "files", outcome(result), map[string]int{"removed": 0, "left alone": 2})

	result = b.rewriteWith(rewrite.Options{Rules: layout.Rules{Flawed: map[string]bool{"f001.parquet": true}}})
	Equal(t, "with a flaw", outcome(result), map[string]int{"removed": 1, "left alone": 1})
}

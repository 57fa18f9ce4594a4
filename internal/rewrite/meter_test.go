package rewrite_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/memory"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/refusal"
	"github.com/laketune/laketune/internal/rewrite"
)

// rewriteWithin makes the budget the process's, so its test cannot run in parallel with another.
func (b *table) rewriteWithin(bytes int64, options rewrite.Options) (rewrite.Result, error) {
	defer memory.SetLimit(memory.Limit())
	options.Budget = memory.New(bytes)
	return b.rewriteVia(b.Store, options)
}

func TestHugeRowsAreRefusedWithABudgetThatHoldsThem(t *testing.T) {
	const size = 9 << 20
	noise := pt.Noise(rand.New(rand.NewPCG(1, 0)), size)
	list := parquet.Node{Group: true, Logical: parquet.Logical{Kind: parquet.LogicalList}, Children: []*parquet.Node{
		{Name: "list", Group: true, Repetition: parquet.Repeated, Children: []*parquet.Node{optional("element", textColumn)}},
	}}
	var elements []any
	for start := 0; start < size; start += 1 << 10 {
		elements = append(elements, pt.Group{"element": noise[start:][:1<<10]})
	}
	for name, test := range map[string]struct {
		of         string
		node       parquet.Node
		value      any
		dictionary bool
	}{
		"a value":                   {"string", textColumn, noise, false},
		"a highly compressed value": {"string", textColumn, strings.Repeat("x", size), true},
		"a list":                    {`{"type":"array","elementType":"string","containsNull":true}`, list, pt.Group{"list": elements}, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, Struct(Column("id", "long"), Column("c", test.of)))
			style := pt.Style{Properties: []arrow.WriterProperty{
				arrow.WithCompression(compress.Codecs.Snappy), arrow.WithStats(false),
				arrow.WithDictionaryDefault(test.dictionary), arrow.WithDataPageSize(1 << 30),
			}}
			b.add(schemaOf(optional("id", long), optional("c", test.node)), []pt.Group{{"c": test.value}, {}}, style)
			for _, options := range []rewrite.Options{{}, {Rules: b.sortingBy([]string{"id"})}} {
				err := b.leavesNoTrace(func() (rewrite.Result, error) { return b.rewriteWithin(memory.Minimum, options) })
				named := regexp.MustCompile(`needs --memory (\d+)MB`).FindStringSubmatch(err.Error())
				if !refusal.Is(err) || named == nil {
					t.Fatalf("the error is %v", err)
				}
				megabytes, _ := strconv.ParseInt(named[1], 10, 64)
				result, err := b.rewriteWithin(megabytes<<20, options)
				Must(t, err)
				Equal(t, "rows", result.Rows, 2)
			}
		})
	}
}

func TestLongRowsThatSortTogetherFitTheSmallestBudget(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("id", "long"), Column("c", "string")))
	// One row in a hundred is long, and those come first in the order.
	longText, rows := strings.Repeat("x", 100<<10), make([]pt.Group, 30_000)
	for i := range rows {
		rows[i] = pt.Group{"id": pt.Plain(int64(i%100*len(rows) + i)), "c": strconv.Itoa(i)}
		if i%100 == 0 {
			rows[i]["c"] = strconv.Itoa(i) + longText
		}
	}
	style := pt.Style{Properties: []arrow.WriterProperty{arrow.WithCompression(compress.Codecs.Snappy)}}
	b.add(schemaOf(optional("id", long), optional("c", textColumn)), rows, style)
	result, err := b.rewriteWithin(memory.Minimum, rewrite.Options{Rules: b.sortingBy([]string{"id"})})
	Must(t, err)
	Equal(t, "rows", result.Rows, int64(len(rows)))
}

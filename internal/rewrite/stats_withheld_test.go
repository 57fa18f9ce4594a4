package rewrite_test

import (
	"math"
	"testing"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/layout"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
)

// restate replaces the statistics of the table's first file.
func (b *table) restate(stats string) {
	file := b.Live()[0]
	file.Stats = stats
	_, err := b.Latest().Commit(b.t.Context(), delta.Transaction{Operation: "COMPUTE STATS", Adds: []*delta.Add{file}})
	Must(b.t, err)
}

func (b *table) commitAsDeltaRS() {
	b.WriteCommit(b.Latest().Version+1, `{"commitInfo":{"operation":"WRITE","engineInfo":"delta-rs:py-1.2.1"}}`)
}

func TestStatisticsOfAFileWithNaN(t *testing.T) {
	const (
		bySpark      = `{"numRecords":2,"minValues":{"id":1,"c":1.0},"maxValues":{"id":2,"c":"NaN"},"nullCount":{"id":0,"c":0}}`
		byDeltaRS    = `{"numRecords":2,"minValues":{"id":1,"c":1.0},"maxValues":{"id":2,"c":1.0},"nullCount":{"id":0,"c":0}}`
		otherColumns = `{"numRecords":2,"minValues":{"id":1},"maxValues":{"id":2},"nullCount":{"c":0,"id":0}}`
	)
	for name, test := range map[string]struct {
		protocol, input   string
		deltaRS, isFlawed bool
		want              string
	}{
		"older delta-rs found every row":  {protocol: Legacy, input: byDeltaRS},
		"the input had only a count":      {protocol: Legacy, input: `{"numRecords":2}`},
		"it lost rows already":            {protocol: Legacy, input: bySpark, want: otherColumns},
		"our own output lost them":        {protocol: Legacy, input: otherColumns, want: otherColumns},
		"that output is being repaired":   {protocol: Legacy, input: otherColumns, isFlawed: true},
		"delta-rs writes the table":       {protocol: Legacy, input: bySpark, deltaRS: true},
		"it knows the table's feature":    {protocol: Features("+timestampNtz"), input: byDeltaRS},
		"it cannot read the table":        {protocol: Features("+v2Checkpoint"), input: byDeltaRS, want: otherColumns},
		"clustering requires the bounds":  {protocol: Features("clustering", "domainMetadata"), input: byDeltaRS, want: otherColumns},
		"row tracking requires the count": {protocol: Features("rowTracking", "domainMetadata"), input: byDeltaRS, want: `{"numRecords":2,"nullCount":{"c":0,"id":0}}`},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, test.protocol, Struct(Column("id", "long"), Column("c", "double")))
			b.add(schemaOf(optional("id", long), optional("c", parquet.Node{Type: parquet.Double})), []pt.Group{
				{"id": pt.Plain(int64(1)), "c": pt.Plain(1.0)}, {"id": pt.Plain(int64(2)), "c": pt.Plain(math.NaN())},
			}, pt.Style{})
			b.restate(test.input)
			if test.deltaRS {
				b.commitAsDeltaRS()
			}
			rules := layout.Rules{Flawed: map[string]bool{b.Live()[0].Path: test.isFlawed}}
			_, err := b.rewriteVia(b.Store, rewrite.Options{Rules: rules})
			Must(t, err)
			written := b.Live()[0]
			Equal(t, "statistics", written.Stats, test.want)
			Equal(t, "tag and rows", []any{layout.BoundsWithheld(written), layout.RowCount(written)}, []any{true, int64(2)})
		})
	}
}

func TestOnlyABoundThatCannotBeLoggedIsWithheld(t *testing.T) {
	for name, test := range map[string]struct {
		of       string
		node     parquet.Node
		value    any
		withheld bool
	}{
		"a far date":      {"date", dateForm.node, int32(3_000_000), true},
		"a far timestamp": {"timestamp", timestamp(parquet.Micros, true, 1).node, int64(math.MaxInt64), true},
		"not UTF-8":       {"string", stringForm.node, "a\xff", true},
		"an infinity":     {"double", parquet.Node{Type: parquet.Double}, math.Inf(1), false},
		"only nulls":      {"long", long, nil, false},
		"binary":          {"binary", parquet.Node{Type: parquet.ByteArray}, "a", false},
	} {
		b := newTable(t, Legacy, Struct(Column("c", test.of)))
		b.addValues(test.node, nil, test.value)
		written := b.rewrite().Added[0]
		Equal(t, name, []bool{written.Stats == "", layout.BoundsWithheld(&written)}, []bool{test.withheld, test.withheld})
	}
}

func TestMaximumOfNegativeZeroFollowsTheInputs(t *testing.T) {
	for _, logged := range []string{"-0.0", "0.0"} {
		b := newTable(t, Legacy, Struct(Column("c", "double")))
		b.addValues(parquet.Node{Type: parquet.Double}, nil, -1.0, negativeZero)
		b.restate(`{"numRecords":2,"minValues":{"c":-1.0},"maxValues":{"c":` + logged + `}}`)
		Equal(t, "bounds", boundsOfC(t, b.rewrite().Added[0].Stats), []string{"-1.0", logged})
	}
}

func TestZeroBoundsOverSeveralPagesAndInTheFooter(t *testing.T) {
	for _, test := range []struct {
		first, second float64
		want          []string
	}{
		{0, 0, []string{"0.0", "0.0"}}, {negativeZero, negativeZero, []string{"-0.0", "-0.0"}},
		{0, negativeZero, []string{"-0.0", "0.0"}}, {negativeZero, 0, []string{"-0.0", "0.0"}},
	} {
		b := newTable(t, Legacy, Struct(Column("c", "double")))
		b.addValues(parquet.Node{Type: parquet.Double}, nil, test.first)
		b.addValues(parquet.Node{Type: parquet.Double}, nil, test.second)
		result, err := b.rewriteVia(b.Store, rewrite.Options{RowGroupRows: 1})
		Must(t, err)
		Equal(t, "the log's bounds", boundsOfC(t, result.Added[0].Stats), test.want)
		for _, group := range b.footer(&result.Added[0]).RowGroups {
			chunk := group.Chunks[0]
			Equal(t, "the footer's bounds", []string{string(chunk.Min), string(chunk.Max)}, []string{pt.Plain(negativeZero), pt.Plain(0.0)})
		}
	}
}

func TestBoundsInTheLegacyCalendar(t *testing.T) {
	const julianYearOne, julian1500, microsPerDay = -719164, -171655, 86_400_000_000
	legacy := map[string]string{"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}

	b := newTable(t, Legacy, Struct(Column("c", "date")))
	b.addValues(dateForm.node, legacy, int32(julianYearOne), int32(julian1500))
	Equal(t, "dates as Spark reads them", boundsOfC(t, b.rewrite().Added[0].Stats), []string{`"0001-01-01"`, `"1500-01-01"`})

	b = newTable(t, Legacy, Struct(Column("c", "timestamp")))
	b.addValues(timestamp(parquet.Micros, true, 1).node, legacy, int64(julian1500*microsPerDay))
	Equal(t, "timestamps in both calendars and any zone", boundsOfC(t, b.rewrite().Added[0].Stats),
		[]string{`"1499-12-30T00:00:00.000000Z"`, `"1500-01-12T00:00:00.000000Z"`})
}

func TestAFileThatLacksAColumnGetsNoBoundsIfTheInputsHadNone(t *testing.T) {
	lacking := withDefault(t, "42").rewrite().Added[0]
	Equal(t, "statistics and tag", []any{lacking.Stats, layout.BoundsWithheld(&lacking)}, []any{"", true})
}

func TestAStructWithoutBoundsIsStillNamed(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("s", Struct(Column("a", "long")))))
	b.add(schemaOf(optional("s", groupOf(optional("a", long)))), []pt.Group{{}}, pt.Style{})
	Equal(t, "statistics", b.rewrite().Added[0].Stats, `{"numRecords":1,"minValues":{"s":{}},"maxValues":{"s":{}},"nullCount":{"s":{"a":1}}}`)
}

package rewrite_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
)

var negativeZero = math.Copysign(0, -1)

// The table has deletion vectors, so that older delta-rs cannot read it and a bound may be left out by itself.
func TestBoundsInTheLog(t *testing.T) {
	double, text, micros := parquet.Node{Type: parquet.Double}, stringForm.node, timestamp(parquet.Micros, true, 1).node
	prefix, top := strings.Repeat("p", 32), "\U0010FFFF"
	for name, test := range map[string]struct {
		of       string
		node     parquet.Node
		values   []any
		min, max string // JSON, or empty for none
	}{
		"a null is no zero":   {"long", long, []any{int64(1), nil, int64(math.MaxInt64)}, "1", "9223372036854775807"},
		"only nulls":          {"long", long, []any{nil}, "", ""},
		"NaN":                 {"double", double, []any{1.0, math.NaN()}, "", ""},
		"infinity":            {"double", double, []any{math.Inf(-1), math.Inf(1)}, `"-Infinity"`, `"Infinity"`},
		"zero":                {"double", double, []any{0.0}, "0.0", "0.0"},
		"negative zero":       {"double", double, []any{negativeZero}, "-0.0", "-0.0"},
		"both zeros":          {"double", double, []any{0.0, negativeZero, 0.0}, "-0.0", "0.0"},
		"a float's zero":      {"float", floatForm.node, []any{float32(1), float32(0)}, "0.0", "1.0"},
		"booleans":            {"boolean", parquet.Node{Type: parquet.Boolean}, []any{"\x01", nil, "\x00"}, "false", "true"},
		"only true":           {"boolean", parquet.Node{Type: parquet.Boolean}, []any{"\x01"}, "true", "true"},
		"a float":             {"float", floatForm.node, []any{float32(0.1)}, "0.10000000149011612", "0.10000000149011612"},
		"a whole decimal":     {"decimal(1,0)", decimal(parquet.Int32, 0, 1, 0).node, []any{int32(-1), int32(1)}, "-1", "1"},
		"a long decimal":      {"decimal(38,2)", decimal(parquet.ByteArray, 0, 38, 2).node, []any{"\x06\xb1\x4e\x9f\x81\x2f\x36\x6c\x35", "\xff"}, "-0.01", "1234567890123456789.01"},
		"a date":              {"date", dateForm.node, []any{int32(-719162), int32(19358)}, `"0001-01-01"`, `"2023-01-01"`},
		"microseconds":        {"timestamp", micros, []any{int64(-1), int64(298677)}, `"1969-12-31T23:59:59.999999Z"`, `"1970-01-01T00:00:00.298677Z"`},
		"far timestamps":      {"timestamp", micros, []any{int64(math.MinInt64), int64(math.MaxInt64)}, "", ""},
		"no zone":             {"timestamp_ntz", micros, []any{int64(0)}, `"1970-01-01T00:00:00.000000"`, `"1970-01-01T00:00:00.000000"`},
		"long text":           {"string", text, []any{prefix + "z"}, JSON(prefix), JSON(prefix + "\x7f")},
		"an emoji at the cut": {"string", text, []any{prefix + "😀"}, JSON(prefix), JSON(prefix + top)},
		"the top character":   {"string", text, []any{prefix + top + "a"}, JSON(prefix), JSON(prefix + top + "\x7f")},
		"nothing is above":    {"string", text, []any{strings.Repeat(top, 70)}, JSON(strings.Repeat(top, 32)), ""},
		"not UTF-8":           {"string", text, []any{"a\xff"}, `"a"`, ""},
		"binary has none":     {"binary", parquet.Node{Type: parquet.ByteArray}, []any{"a"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Features("+timestampNtz", "+deletionVectors"), Struct(Column("c", test.of)), "delta.dataSkippingStringPrefixLength=32")
			b.addValues(test.node, nil, test.values...)
			Equal(t, "bounds", boundsOfC(t, b.rewrite().Added[0].Stats), []string{test.min, test.max})
		})
	}
}

func boundsOfC(t *testing.T, text string) []string {
	var stats struct{ MinValues, MaxValues map[string]json.RawMessage }
	Must(t, json.Unmarshal([]byte(text), &stats))
	return []string{string(stats.MinValues["c"]), string(stats.MaxValues["c"])}
}

func TestBoundsReachPastACommonPrefix(t *testing.T) {
	letters := func(count int) string { return strings.Repeat("p", count) }
	for name, test := range map[string]struct{ low, high, min, max string }{
		"none in common": {"a" + letters(99), "b" + letters(99), "a" + letters(31), "b" + letters(31) + "\x7f"},
		"a URL":          {letters(70) + "0001", letters(70) + "0099", letters(70) + "0001", letters(70) + "0099"},
		"a long tail":    {letters(70) + "a" + letters(99), letters(70) + "b" + letters(99), letters(70) + "a" + letters(15), letters(70) + "b" + letters(15) + "\x7f"},
		"without end":    {letters(999) + "a", letters(999) + "b", letters(256), letters(256) + "\x7f"},
	} {
		b := newTable(t, Legacy, Struct(Column("c", "string")))
		b.addValues(stringForm.node, nil, test.high, test.low)
		Equal(t, name, boundsOfC(t, b.rewrite().Added[0].Stats), []string{JSON(test.min), JSON(test.max)})
	}
}

func TestWhichColumnsGetNullCounts(t *testing.T) {
	array := `{"type":"array","containsNull":true,"elementType":"long"}`
	schema := Struct(Column("s", Struct(Column("a", "long"), Column("list", array))), Column("z", "long"))
	stored := schemaOf(optional("s", parquet.Node{Group: true, Children: []*parquet.Node{
		optional("a", long), {Name: "list", Type: parquet.Int64, Repetition: parquet.Repeated},
	}}))
	one := pt.Plain(int64(1))
	for property, want := range map[string]string{
		"delta.dataSkippingNumIndexedCols=-1":     `{"s":{"a":2,"list":1},"z":3}`,
		"delta.dataSkippingNumIndexedCols=1":      `{"s":{"a":2}}`,
		"delta.dataSkippingNumIndexedCols=2":      `{"s":{"a":2,"list":1},"z":3}`, // Older delta-rs counts z as the second.
		"delta.dataSkippingNumIndexedCols=0":      `{}`,
		"delta.dataSkippingStatsColumns=Z,s.list": `{"s":{"list":1},"z":3}`,
		"delta.dataSkippingStatsColumns=s":        `{"s":{"a":2,"list":1}}`,
	} {
		b := newTable(t, Legacy, schema, property)
		b.add(stored, []pt.Group{{}, {"s": pt.Group{}}, {"s": pt.Group{"a": one, "list": []any{one, one}}}}, pt.Style{})
		var stats struct{ NullCount json.RawMessage }
		Must(t, json.Unmarshal([]byte(b.rewrite().Added[0].Stats), &stats))
		Equal(t, property, string(stats.NullCount), want)
	}
}

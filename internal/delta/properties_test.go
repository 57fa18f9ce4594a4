package delta_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
)

func TestParseInterval(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"interval 1 week": 7 * day, " INTERVAL  2 Days ": 2 * day, "1 day 12 hours": 36 * time.Hour, "0 hours": 0,
		"1.5 seconds": 1500 * time.Millisecond, "interval 1000000000 weeks": math.MaxInt64,
	} {
		got, err := delta.ParseInterval(text)
		Must(t, err)
		Equal(t, text, got, want)
	}
	for _, text := range []string{"", "interval", "7", "7d", "-1 days", "1 month", "1 year", "1.5 days", "nan days", "1e3 days"} {
		_, err := delta.ParseInterval(text)
		Fails(t, err, "expected an interval")
	}
}

func TestParseColumnList(t *testing.T) {
	columns, err := delta.ParseColumnList("a, s.b ,`x.y, ``z`.é")
	Must(t, err)
	Equal(t, "columns", columns, [][]string{{"a"}, {"s", "b"}, {"x.y, `z", "é"}})
	for _, text := range []string{"a,", "a b", "`a", "a..b"} {
		_, err := delta.ParseColumnList(text)
		Fails(t, err, "expected column names")
	}
}

func TestStatsLeavesFollowThePropertiesAndClustering(t *testing.T) {
	schema := Struct(Column("p", "long"), Column("s", Struct(Column("a", "long"), Column("b", "long"))), Column("c", "long"), Column("d", "long"))
	for _, test := range []struct{ property, clustering, want string }{
		{"delta.dataSkippingNumIndexedCols=-1", `[]`, "s.a s.b c d "},
		{"delta.dataSkippingNumIndexedCols=1", `[["d"]]`, "s.a d "},
		{"delta.dataSkippingNumIndexedCols=0", `["s.b"]`, "s.b "},
		{"delta.dataSkippingStatsColumns=D,s", `[]`, "s.a s.b d "},
	} {
		domain := fmt.Sprintf(`{"domainMetadata":{"domain":"delta.clustering","configuration":%s}}`, JSON(`{"clusteringColumns":`+test.clustering+`}`))
		leaves, err := New(t, Legacy, MetadataOf(schema, []string{"p"}, test.property), domain).Latest().StatsLeaves()
		Must(t, err)
		var got string
		for _, leaf := range leaves {
			got += strings.Join(leaf.Path, ".") + " "
		}
		Equal(t, test.property, got, test.want)
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"1970-01-02":                    "86400000000 false",
		"1970-01-01 00:00:01.000002":    "1000002 false",
		"1970-01-01T00:00:01":           "1000000 false",
		"1970-01-01T00:00:00.003Z":      "3000 true",
		"1969-12-31T23:00:00.000-01:00": "0 true",
		"1970-01-01 01:00:00+01:00":     "0 true",
	} {
		moment, zoned, err := delta.ParseTime(text)
		Must(t, err)
		Equal(t, text, fmt.Sprint(moment.UnixMicro(), zoned), want)
	}
	for _, text := range []string{"", "1970-1-1", "+48690-01-01", "1970-01-01T00"} {
		_, _, err := delta.ParseTime(text)
		Fails(t, err, "cannot parse")
	}
}

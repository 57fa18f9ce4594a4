package delta_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
)

func TestValuesPassFromTextThroughParquetToJSON(t *testing.T) {
	money := delta.Type{Kind: delta.Decimal, Precision: 38, Scale: 2}
	for _, test := range []struct {
		of                delta.Type
		text, plain, json string
	}{
		{delta.Type{Kind: delta.Boolean}, "true", "01", "true"},
		{delta.Type{Kind: delta.Byte}, "-128", "80ffffff", "-128"},
		{delta.Type{Kind: delta.Long}, "9007199254740993", "0100000000002000", "9007199254740993"},
		{delta.Type{Kind: delta.Float}, "0.1", "cdcccc3d", "0.10000000149011612"},
		{delta.Type{Kind: delta.Double}, "-0", "0000000000000080", "-0.0"},
		{delta.Type{Kind: delta.Double}, "-Infinity", "000000000000f0ff", `"-Infinity"`},
		{money, "-1E-2", "ffffffffffffffffffffffffffffffff", "-0.01"},
		{delta.Type{Kind: delta.String}, `a"`, "6122", `"a\""`},
		{delta.Type{Kind: delta.String}, "\xff", "ff", ""},
		{delta.Type{Kind: delta.Binary}, "a", "61", ""},
		{delta.Type{Kind: delta.Date}, "1969-12-31", "ffffffff", `"1969-12-31"`},
		{delta.Type{Kind: delta.Date}, "1969-12-31T12:00:00Z", "ffffffff", `"1969-12-31"`},
		{delta.Type{Kind: delta.Date}, "0000-12-31", "c506f5ff", ""},
		{delta.Type{Kind: delta.Timestamp}, "1970-01-01T01:00:00.000001+01:00", "0100000000000000", `"1970-01-01T00:00:00.000001Z"`},
		{delta.Type{Kind: delta.TimestampNTZ}, "1970-01-01 00:00:00", "0000000000000000", `"1970-01-01T00:00:00.000000"`},
	} {
		schema, err := parquet.NewSchema(test.of.ParquetLeaf())
		Must(t, err)
		column := schema.Columns[0]
		plain, err := delta.ParsePlain(column.Node, test.text)
		Must(t, err)
		Equal(t, test.text+" in Parquet", fmt.Sprintf("%x", plain), test.plain)
		value, ok := delta.ValueFromParquet(test.of.Kind, column, plain)
		Equal(t, test.text+" is read", ok, true)
		Equal(t, test.text+" in JSON", string(value.AppendJSON(nil)), test.json)
		if test.json != "" {
			logged, ok := delta.ParseBound(test.of.Kind, []byte(test.json))
			Equal(t, test.text+" is read back", ok && logged.Compare(value) == 0, true)
		}
	}
}

func TestParsePlainRefusesWhatTheColumnCannotHold(t *testing.T) {
	for text, of := range map[string]delta.Type{
		"128": {Kind: delta.Byte}, "2147483648": {Kind: delta.Integer}, "1.5": {Kind: delta.Long}, "yes": {Kind: delta.Boolean},
		"0.001": {Kind: delta.Decimal, Precision: 5, Scale: 2}, "1000": {Kind: delta.Decimal, Precision: 5, Scale: 2},
		"2023-02-29": {Kind: delta.Date},
	} {
		_, err := delta.ParsePlain(of.ParquetLeaf(), text)
		Fails(t, err, text)
	}
}

func TestValuesAreOrderedAsInSpark(t *testing.T) {
	// Each list ascends, and the bounds within a group are equal.
	for kind, groups := range map[delta.Kind][][]string{
		delta.Boolean: {{"false"}, {"true"}},
		delta.Long:    {{"-1"}, {"10", "1e1", `"10"`}, {"9007199254740992"}, {"9007199254740993", "9007199254740993.0"}},
		delta.Decimal: {{"0", "0E-16"}, {"1234567890123456789.01", "1234567890123456789.010"}, {"1234567890123456789.02"}},
		delta.Double:  {{`"-Infinity"`}, {"-0.0", "0.0"}, {`"Infinity"`}, {`"NaN"`}},
		delta.String:  {{`""`}, {`"Z"`}, {`"a"`, `"\u0061"`}, {`"\uffff"`}, {`"😀"`}},
		delta.Timestamp: {
			{`"1969-12-31T23:59:59.999999Z"`}, {`"1970-01-01T00:00:00Z"`, `"1970-01-01T01:00:00+01:00"`}, {`"1970-01-01T00:00:00.000001Z"`},
		},
	} {
		rank := map[string]int{}
		for i, group := range groups {
			for _, bound := range group {
				rank[bound] = i
			}
		}
		for first := range rank {
			for second := range rank {
				a, okA := delta.ParseBound(kind, []byte(first))
				b, okB := delta.ParseBound(kind, []byte(second))
				Equal(t, first+" and "+second+" parse", okA && okB, true)
				Equal(t, first+" against "+second, a.Compare(b), cmp.Compare(rank[first], rank[second]))
			}
		}
	}
}

func TestCastValueReadsSparksSpellingsOfATime(t *testing.T) {
	for _, test := range []struct {
		kind delta.Kind
		text string
		want time.Time
	}{
		{delta.Timestamp, " 2024/1/9 7:5 ", time.Date(2024, 1, 9, 7, 5, 0, 0, time.UTC)},
		{delta.Timestamp, "2024-03-01t01:00:00.5+02", time.Date(2024, 2, 29, 23, 0, 0, 5e8, time.UTC)},
		{delta.Timestamp, "2024-01-09 07:05:01 -0130", time.Date(2024, 1, 9, 8, 35, 1, 0, time.UTC)},
		{delta.Date, "2024-03-01 01:00+02:00", time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)},
		{delta.Date, "+48692-02-29", time.Date(48692, 2, 29, 0, 0, 0, 0, time.UTC)},
		{delta.Date, "-0044-03-15", time.Date(-44, 3, 15, 0, 0, 0, 0, time.UTC)},
	} {
		value, err := delta.CastValue(test.kind, test.text)
		Must(t, err)
		Equal(t, test.text, value.Time().String(), test.want.String())
	}
	for _, text := range []string{"1900-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01 00:00:60"} {
		_, err := delta.CastValue(delta.Timestamp, text)
		Fails(t, err, "not in the calendar")
	}
}

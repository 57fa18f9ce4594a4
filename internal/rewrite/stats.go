package rewrite

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/merge"
)

// statsRules say which statistics a table wants.
type statsRules struct {
	columns     []delta.StatsLeaf
	prefix      int // characters of a string, or -1 for as many as its bounds need
	tightBounds bool
}

func newStatsRules(snapshot *delta.Snapshot) (*statsRules, error) {
	columns, columnsErr := snapshot.StatsLeaves()
	prefix, prefixErr := snapshot.Metadata.StringPrefixLength()
	return &statsRules{columns, int(min(prefix, math.MaxInt32)), snapshot.HasFeature("deletionVectors")}, cmp.Or(columnsErr, prefixErr)
}

// nested is a JSON object that mirrors the schema.
type nested map[string]any

// set ignores nil, since a missing bound is always safe.
func (n nested) set(path []string, value any) {
	if value == nil {
		return
	}
	for _, name := range path[:len(path)-1] {
		if n[name] == nil {
			n[name] = nested{}
		}
		n = n[name].(nested)
	}
	n[path[len(path)-1]] = value
}

// stats gives a file's statistics for the log. They come from the values written, never from a footer.
func (r *statsRules) stats(shape *shape, file merge.File) (string, error) {
	stats := struct {
		NumRecords  int64  `json:"numRecords"`
		MinValues   nested `json:"minValues"`
		MaxValues   nested `json:"maxValues"`
		NullCount   nested `json:"nullCount"`
		TightBounds bool   `json:"tightBounds,omitempty"`
	}{file.Rows, nested{}, nested{}, nested{}, r.tightBounds}
	for _, column := range r.columns {
		node := shape.schema.Find(column.Path...)
		if node == nil {
			stats.NullCount.set(column.Path, file.Rows)
			continue
		}
		summary := &file.Columns[node.Columns()[0].Index]
		stats.NullCount.set(column.Path, summary.NullsAbove(node))
		switch {
		case node.Group || !summary.Usable():
		case column.Type.Kind == delta.String:
			prefix := r.prefixFor(&summary.Bounds)
			stats.MinValues.set(column.Path, stringMin(summary.Min, prefix))
			stats.MaxValues.set(column.Path, stringMax(summary.Max, prefix))
		default:
			stats.MinValues.set(column.Path, bound(summary.Min, column.Type, node.Type, shape.calendar))
			stats.MaxValues.set(column.Path, bound(summary.Max, column.Type, node.Type, shape.calendar))
		}
	}
	text, err := json.Marshal(stats)
	return string(text), err
}

// bound gives nil for a value that the log cannot hold, or that engines would read differently.
func bound(value []byte, of *delta.Type, physical parquet.PhysicalType, calendar calendar) any {
	switch of.Kind {
	case delta.Byte, delta.Short, delta.Integer, delta.Long:
		return parquet.Integer(value)
	case delta.Float:
		// With a double's digits, so that the bound still holds if the column is widened.
		return finite(float64(parquet.View[float32](value)[0]))
	case delta.Double:
		return finite(parquet.View[float64](value)[0])
	case delta.Decimal:
		return json.Number(new(big.Rat).SetFrac(unscaled(value, physical), powerOfTen(of.Scale)).FloatString(of.Scale))
	case delta.Date:
		if day := parquet.Integer(value); day >= firstSharedDay || !calendar.legacyDateTime {
			return moment(time.Unix(day*secondsPerDay, 0), time.DateOnly)
		}
	case delta.Timestamp:
		micros := parquet.Integer(value)
		if physical == parquet.Int96 {
			micros = parquet.Int96Micros(value)
		}
		if micros >= firstSharedMicro || !calendar.legacyTimestamps() {
			return moment(time.UnixMicro(micros), "2006-01-02T15:04:05.000Z")
		}
	case delta.TimestampNTZ:
		return moment(time.UnixMicro(parquet.Integer(value)), "2006-01-02T15:04:05.000")
	}
	return nil
}

func finite(value float64) any {
	if math.IsInf(value, 0) {
		return nil
	}
	// Always with a fraction or an exponent: readers take a bare "-0" for an integer and lose its sign.
	text := strconv.FormatFloat(value, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

func moment(at time.Time, layout string) any {
	if at = at.UTC(); at.Year() < 1 || at.Year() > 9999 {
		return nil
	}
	return at.Format(layout)
}

// cutCharacters gives at most count characters, and fewer if the text stops being UTF-8.
func cutCharacters(text []byte, count int) (head, rest []byte) {
	end := 0
	for ; count > 0; count-- {
		character, size := utf8.DecodeRune(text[end:])
		if character == utf8.RuneError && size <= 1 {
			break
		}
		end += size
	}
	return text[:end], text[end:]
}

// prefixFor gives Spark's 32 characters, or more where those would not tell files apart, as with URLs.
func (r *statsRules) prefixFor(bounds *parquet.Bounds) int {
	if r.prefix >= 0 {
		return r.prefix
	}
	const usual = 32
	return max(usual, bounds.TellingBytes())
}

func stringMin(value []byte, prefix int) any {
	head, _ := cutCharacters(value, prefix)
	return string(head)
}

// stringMax ends a shortened value with a character above the one that was cut. A plain prefix would hide rows.
func stringMax(value []byte, prefix int) any {
	for length := prefix; length <= 2*prefix; length++ {
		head, rest := cutCharacters(value, length)
		if len(rest) == 0 {
			return string(head)
		}
		for _, above := range []string{"\x7f", string(utf8.MaxRune)} {
			if string(rest[:min(len(rest), len(above))]) < above {
				return string(head) + above
			}
		}
	}
	return nil
}

// describe sets a new file's statistics, and any tag that goes with them.
func (r *statsRules) describe(add *delta.Add, shape *shape, file merge.File) (err error) {
	add.Stats, err = r.stats(shape, file)
	return err
}

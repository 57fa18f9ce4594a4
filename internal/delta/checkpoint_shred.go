package delta

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/parquet"
)

// shredder splits actions into a page for each column.
type shredder struct {
	pages []parquet.Page
	rows  int
	bytes int // of the strings so far
	err   error

	scratch, document []byte
	names             []string
}

func (s *shredder) reset(schema *parquet.Schema) {
	s.pages, s.rows, s.bytes = slices.Grow(s.pages[:0], len(schema.Columns))[:len(schema.Columns)], 0, 0
	for i, column := range schema.Columns {
		s.pages[i].Reset(column)
	}
}

// footprint is the memory that a batch holds, which for a few rows of many columns is far more than their values.
func (s *shredder) footprint() int {
	size := len(s.pages) * int(unsafe.Sizeof(parquet.Page{}))
	for i := range s.pages {
		page := &s.pages[i]
		size += cap(page.Rep) + cap(page.Def) + cap(page.Values.Data) + 4*cap(page.Values.Offsets)
	}
	return size
}

// pad makes an action null in the rows since it last had a value.
func (s *shredder) pad(action *parquet.Node) {
	first := action
	for first.Group {
		first = first.Children[0]
	}
	if rows := s.rows - s.pages[first.Column.Index].Rows; rows > 0 {
		s.nullRows(action, rows, 0)
	}
}

// nullRows adds rows that stop at a definition level to each column under a node.
func (s *shredder) nullRows(node *parquet.Node, rows int, def uint8) {
	if !node.Group {
		s.pages[node.Column.Index].AddNulls(node.Column, rows, def)
	}
	for _, child := range node.Children {
		s.nullRows(child, rows, def)
	}
}

func (s *shredder) null(node *parquet.Node, rep uint8) { s.endAt(node, rep, node.MaxDef-1) }

// endAt gives each column under a node an entry that stops at a definition level.
func (s *shredder) endAt(node *parquet.Node, rep, def uint8) {
	if !node.Group {
		s.pages[node.Column.Index].Add(node.Column, rep, def, nil)
	}
	for _, child := range node.Children {
		s.endAt(child, rep, def)
	}
}

func (s *shredder) value(leaf *parquet.Node, rep uint8, plain []byte) {
	s.pages[leaf.Column.Index].Add(leaf.Column, rep, leaf.MaxDef, plain)
	s.scratch, s.bytes = plain, s.bytes+len(plain)
}

func (s *shredder) text(leaf *parquet.Node, rep uint8, text string) {
	s.pages[leaf.Column.Index].Add(leaf.Column, rep, leaf.MaxDef, []byte(text))
	s.bytes += len(text)
}

// parsed writes a value from its text, or a null if that is not a value of the column's type.
func (s *shredder) parsed(leaf *parquet.Node, rep uint8, text []byte) bool {
	plain, ok := appendPlain(s.scratch[:0], leaf, text)
	if ok {
		s.value(leaf, rep, plain)
	} else {
		s.null(leaf, rep)
	}
	return ok
}

func shredMap[V any](s *shredder, node *parquet.Node, values map[string]V, text func(V) *string) {
	_, key, value := node.MapParts()
	if values == nil {
		s.null(node, 0)
	} else if len(values) == 0 {
		s.endAt(node, 0, node.MaxDef)
	}
	for i, name := range sortedNames(s, values) {
		rep := uint8(min(i, 1))
		s.text(key, rep, name)
		if spelled := text(values[name]); spelled != nil {
			s.text(value, rep, *spelled)
		} else {
			s.null(value, rep)
		}
	}
}

// sortedNames tries the last map's first, since all files have the same partition columns.
func sortedNames[V any](s *shredder, values map[string]V) []string {
	lacks := func(name string) bool { _, found := values[name]; return !found }
	if len(s.names) != len(values) || slices.ContainsFunc(s.names, lacks) {
		s.names = slices.AppendSeq(s.names[:0], maps.Keys(values))
		slices.Sort(s.names)
	}
	return s.names
}

// marshal writes a Go value by way of its JSON.
func (s *shredder) marshal(node *parquet.Node, value any) {
	text, err := json.Marshal(value)
	s.err = cmp.Or(s.err, err)
	scanner := jsonscan.New(text)
	s.json(node, 0, &scanner)
}

// json writes the scanner's next value. Whatever does not fit the node becomes null.
func (s *shredder) json(node *parquet.Node, rep uint8, in *jsonscan.Scanner) {
	switch first := in.Peek(); {
	case node.Logical.Kind == parquet.LogicalList && first == '[':
		_, element := node.ListParts()
		next := rep
		for range in.Elements {
			s.json(element, next, in)
			next = element.MaxRep
		}
		if next == rep {
			s.endAt(node, rep, node.MaxDef)
		}
	case node.Logical.Kind == parquet.LogicalMap && first == '{':
		shredMap(s, node, parsePartition(in).values, func(value *string) *string { return value })
	case node.Group && first == '{':
		s.jsonStruct(node, in)
	case node.Group || first == '{' || first == '[' || first == 'n':
		s.null(node, rep)
	default:
		s.parsed(node, rep, in.Loose())
	}
}

func (s *shredder) jsonStruct(node *parquet.Node, in *jsonscan.Scanner) {
	filled := make([]bool, len(node.Children))
	next := 0 // members nearly always come in the schema's order
	for name := range in.Fields {
		for range filled {
			i := next
			if next = (next + 1) % len(filled); !filled[i] && node.Children[i].Name == string(name) {
				filled[i] = true
				s.json(node.Children[i], 0, in)
				break
			}
		}
	}
	for i, child := range node.Children {
		if !filled[i] {
			s.null(child, 0)
		}
	}
}

func (s *shredder) parsedStats(node *parquet.Node, file *Remove) {
	s.document = append(s.document[:0], file.Stats...)
	if check := jsonscan.New(s.document); check.Skip() == nil { // a bound that was cut short would be wrong
		s.document = strconv.AppendInt(append(s.document[:0], `{"numRecords":`...), file.NumRecords, 10)
		if s.document = append(s.document, '}'); file.NumRecords < 0 {
			s.document = s.document[:0]
		}
	}
	scanner := jsonscan.New(s.document)
	s.json(node, 0, &scanner)
}

// parsedPartitionValues fails on a value that it cannot read: engines prune by these, and would trust a null.
func (s *shredder) parsedPartitionValues(node *parquet.Node, file *Remove) {
	for _, leaf := range node.Children {
		if value := file.PartitionValues[leaf.Name]; value == nil || *value == "" {
			s.null(leaf, 0)
		} else if !s.parsed(leaf, 0, []byte(*value)) {
			s.err = cmp.Or(s.err, fmt.Errorf("partition value %q of %s does not fit its column's type", *value, file.Path))
		}
	}
}

// appendPlain turns the text of a statistic or a partition value into a PLAIN value, exactly or not at all.
func appendPlain(out []byte, leaf *parquet.Node, text []byte) ([]byte, bool) {
	switch kind := leaf.Logical.Kind; {
	case leaf.Type == parquet.ByteArray:
		return append(out, text...), true
	case kind == parquet.LogicalDecimal:
		return appendUnscaled(out, leaf, string(text))
	case kind == parquet.LogicalDate:
		date, err := time.Parse(time.DateOnly, string(text))
		return appendInteger(out, leaf, date.Unix()/secondsPerDay), err == nil
	case kind == parquet.LogicalTimestamp:
		moment, _, err := ParseTime(string(text)) // A bare date is left by a column that was widened.
		return appendInteger(out, leaf, moment.UnixMicro()), err == nil
	case leaf.Type == parquet.Boolean:
		flag, err := strconv.ParseBool(string(text))
		return appendBoolean(out, flag), err == nil
	case leaf.Type == parquet.Float:
		number, err := strconv.ParseFloat(string(text), 32)
		return binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(number))), err == nil
	case leaf.Type == parquet.Double:
		number, err := strconv.ParseFloat(string(text), 64)
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(number)), err == nil
	}
	number, err := strconv.ParseInt(string(text), 10, cmp.Or(leaf.Logical.Bits, 8*leaf.Column.Width()))
	return appendInteger(out, leaf, number), err == nil
}

func appendInteger(out []byte, leaf *parquet.Node, number int64) []byte {
	if leaf.Type == parquet.Int32 {
		return binary.LittleEndian.AppendUint32(out, uint32(number))
	}
	return binary.LittleEndian.AppendUint64(out, uint64(number))
}

func appendBoolean(out []byte, flag bool) []byte {
	if flag {
		return append(out, 1)
	}
	return append(out, 0)
}

// decimalText bounds the digits and the exponent, and with them the cost of parsing.
var decimalText = regexp.MustCompile(`^[-+]?[0-9.]{1,100}([eE][-+]?[0-9]{1,3})?$`)

func appendUnscaled(out []byte, leaf *parquet.Node, text string) ([]byte, bool) {
	if !decimalText.MatchString(text) {
		return out, false
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok || !number.Mul(number, new(big.Rat).SetInt(powerOfTen(leaf.Logical.Scale))).IsInt() ||
		number.Num().CmpAbs(powerOfTen(leaf.Logical.Precision)) >= 0 {
		return out, false
	}
	unscaled := number.Num()
	if leaf.Type != parquet.FixedLenByteArray {
		return appendInteger(out, leaf, unscaled.Int64()), true
	}
	if unscaled.Sign() < 0 {
		unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*leaf.Length)))
	}
	return append(out, unscaled.FillBytes(make([]byte, leaf.Length))...), true
}

package delta

import (
	"fmt"
	"strconv"

	"github.com/laketune/laketune/internal/jsonscan"
)

// StatsReader picks the watched columns out of one file's statistics at a time. The zero value watches none.
type StatsReader struct {
	// SaidAnything is set if the statistics mention any column, and Wide if their bounds cover deleted rows too.
	SaidAnything, Wide bool
	// HasBounds is set if they have minValues or maxValues, however empty.
	HasBounds bool

	root    ColumnStats
	watched []*ColumnStats
	text    []byte
}

// ColumnStats is what the statistics that were last read say of a column.
type ColumnStats struct {
	// Min and Max are JSON, and empty if absent.
	Min, Max []byte

	nulls   []byte
	members map[string]*ColumnStats // of a struct above a watched column
}

// Watch returns the value in which each Read stores the statistics of the column at a physical path.
func (r *StatsReader) Watch(path []string) *ColumnStats {
	column := &r.root
	for _, name := range path {
		column.members = orEmpty(column.members)
		if column.members[name] == nil {
			column.members[name] = &ColumnStats{}
		}
		column = column.members[name]
	}
	r.watched = append(r.watched, column)
	return column
}

// Read parses a file's Stats into the watched columns. After an error they hold what came before the fault.
func (r *StatsReader) Read(stats string) error {
	for _, column := range r.watched {
		column.Min, column.Max, column.nulls = nil, nil, nil
	}
	r.text, r.SaidAnything, r.Wide, r.HasBounds = append(r.text[:0], stats...), false, false, false
	s := jsonscan.New(r.text)
	if s.Null() {
		return nil
	}
	for name := range s.Fields {
		switch string(name) {
		case "numRecords":
			if count := s.Int(); count < 0 {
				return fmt.Errorf("it has %d rows", count)
			}
		case "minValues":
			r.HasBounds = true
			r.read(&s, &r.root, func(column *ColumnStats) *[]byte { return &column.Min })
		case "maxValues":
			r.HasBounds = true
			r.read(&s, &r.root, func(column *ColumnStats) *[]byte { return &column.Max })
		case "nullCount":
			r.read(&s, &r.root, func(column *ColumnStats) *[]byte { return &column.nulls })
		case "tightBounds":
			r.Wide = string(s.Skip()) == "false"
		}
	}
	if s.Err() != nil {
		return fmt.Errorf("its statistics do not parse: %w", s.Err())
	}
	return nil
}

func (r *StatsReader) read(s *jsonscan.Scanner, parent *ColumnStats, slot func(*ColumnStats) *[]byte) {
	if s.Peek() != '{' {
		return
	}
	for name := range s.Fields {
		r.SaidAnything = true
		switch column := parent.members[string(name)]; {
		case column == nil:
		case column.members != nil:
			r.read(s, column, slot)
		default:
			*slot(column) = s.Skip()
		}
	}
}

// NullCount returns the number of nulls. A negative count is unknown, which is what some writers mean by it.
func (c *ColumnStats) NullCount() (nulls int64, known bool) {
	if c.nulls == nil {
		return 0, false
	}
	nulls, err := strconv.ParseInt(string(c.nulls), 10, 64)
	return nulls, err == nil && nulls >= 0
}

package facts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/laketune/laketune/internal/delta"
	"github.com/laketune/laketune/internal/delta/jsonscan"
	"github.com/laketune/laketune/internal/finding"
	"github.com/laketune/laketune/internal/layout"
)

// Stats describes the statistics in the log.
type Stats struct {
	// Absent holds the files without so much as a row count.
	Absent layout.Tally
	// Examined counts the other files whose statistics were parsed. CountOnly are those among them that say nothing
	// of any column, though the table asks for it.
	Examined, CountOnly int64
	// Impossible files have statistics that no rows could give.
	Impossible Faults
	// Miscounted counts those among them that have fewer rows than are deleted.
	Miscounted int64
}

func (s *Stats) observe(file *delta.Add, reader *statsReader) (flaw finding.Flaw) {
	var fault string
	if file.Stats != "" {
		fault = reader.impossibility(file)
	}
	switch {
	case file.NumRecords < 0:
		s.Absent.Count(file.Size)
		flaw = finding.NoStats
	case file.Stats != "":
		s.Examined++
		if fault == "" && reader.wantsColumns && !reader.saidAnything && file.NumRecords > 0 {
			s.CountOnly++
			flaw = finding.NoStats
		}
	}
	if file.NumRecords >= 0 && file.DeletedCount() > file.NumRecords {
		fault = fmt.Sprintf("%d of its %d rows are deleted", file.DeletedCount(), file.NumRecords)
		s.Miscounted++
	} else if fault != "" {
		flaw = finding.FalseStats
	}
	if fault != "" {
		s.Impossible.add(file.Path, fault)
	}
	return flaw
}

// statsReader parses one file's statistics at a time.
type statsReader struct {
	root         statsColumn
	leaves       []*statsColumn
	wantsColumns bool

	text []byte
	// saidAnything is set if the statistics mention a column, and wide if their bounds cover deleted rows too.
	saidAnything, wide bool
}

// statsColumn is a struct, or a primitive with what the statistics say of it. Bounds are JSON, and empty if absent.
type statsColumn struct {
	field    *delta.Field
	name     string
	path     []string // physical names
	members  map[string]*statsColumn
	min, max []byte
	nulls    []byte
}

func newStatsReader(snapshot *delta.Snapshot) *statsReader {
	wanted, _ := snapshot.StatsLeaves() // Properties that do not parse ask for nothing.
	r := &statsReader{wantsColumns: slices.ContainsFunc(wanted, func(leaf delta.StatsLeaf) bool { return hasBounds(leaf.Type.Kind) })}
	r.adopt(&r.root, snapshot.Schema.Fields)
	return r
}

func hasBounds(kind delta.Kind) bool {
	return kind >= delta.Byte && kind <= delta.TimestampNTZ && kind != delta.Binary
}

func (r *statsReader) adopt(parent *statsColumn, fields []delta.Field) {
	parent.members = make(map[string]*statsColumn, len(fields))
	for i := range fields {
		field := &fields[i]
		column := &statsColumn{
			field: field, name: strings.TrimPrefix(parent.name+"."+field.Name, "."),
			path: append(slices.Clip(parent.path), field.PhysicalName),
		}
		switch kind := field.Type.Kind; {
		case kind == delta.Struct:
			r.adopt(column, field.Type.Fields)
		case hasBounds(kind) || kind == delta.Boolean || kind == delta.Binary:
			r.leaves = append(r.leaves, column)
		default: // Writers disagree on what the null count of a collection counts.
			continue
		}
		parent.members[field.PhysicalName] = column
	}
}

// parse says what keeps the statistics from being read, or nothing.
func (r *statsReader) parse(stats string) string {
	for _, leaf := range r.leaves {
		leaf.min, leaf.max, leaf.nulls = nil, nil, nil
	}
	r.text, r.saidAnything, r.wide = append(r.text[:0], stats...), false, false
	s := jsonscan.New(r.text)
	if s.Null() {
		return ""
	}
	for name := range s.Fields {
		switch string(name) {
		case "numRecords":
			if count := s.Int(); count < 0 {
				return fmt.Sprintf("it has %d rows", count)
			}
		case "minValues":
			r.read(&s, &r.root, func(leaf *statsColumn) *[]byte { return &leaf.min })
		case "maxValues":
			r.read(&s, &r.root, func(leaf *statsColumn) *[]byte { return &leaf.max })
		case "nullCount":
			r.read(&s, &r.root, func(leaf *statsColumn) *[]byte { return &leaf.nulls })
		case "tightBounds":
			r.wide = string(s.Skip()) == "false"
		}
	}
	if s.Err() != nil {
		return "its statistics do not parse: " + s.Err().Error()
	}
	return ""
}

func (r *statsReader) read(s *jsonscan.Scanner, parent *statsColumn, slot func(*statsColumn) *[]byte) {
	if s.Peek() != '{' {
		return
	}
	for name := range s.Fields {
		r.saidAnything = true
		switch column := parent.members[string(name)]; {
		case column == nil:
		case column.members != nil:
			r.read(s, column, slot)
		default:
			*slot(column) = s.Skip()
		}
	}
}

// impossibility says what no rows could give, or nothing.
func (r *statsReader) impossibility(file *delta.Add) string {
	if fault := r.parse(file.Stats); fault != "" {
		return fault
	}
	for _, leaf := range r.leaves {
		if nulls, known := leaf.nullCount(); known && file.NumRecords >= 0 && nulls > file.NumRecords {
			return fmt.Sprintf("column %s has %d nulls in %d rows", leaf.name, nulls, file.NumRecords)
		}
		if exceeds(leaf.field.Type.Kind, leaf.min, leaf.max) {
			return fmt.Sprintf("the minimum of column %s is above its maximum", leaf.name)
		}
	}
	return ""
}

// nullCount takes a negative count for an unknown one, as some writers mean it.
func (c *statsColumn) nullCount() (int64, bool) {
	if c.nulls == nil {
		return 0, false
	}
	nulls, err := strconv.ParseInt(string(c.nulls), 10, 64)
	return nulls, err == nil && nulls >= 0
}

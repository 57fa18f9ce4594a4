package parquet

import "github.com/laketune/laketune/internal/parquet/thrift"

// LogicalKind is what a field's values mean. Kinds without a name here keep their number in the format's union.
type LogicalKind int

// The logical kinds, numbered as in the format.
const (
	LogicalNone      LogicalKind = 0
	LogicalString    LogicalKind = 1
	LogicalMap       LogicalKind = 2
	LogicalList      LogicalKind = 3
	LogicalDecimal   LogicalKind = 5
	LogicalDate      LogicalKind = 6
	LogicalTime      LogicalKind = 7
	LogicalTimestamp LogicalKind = 8
	LogicalInteger   LogicalKind = 10
	LogicalNull      LogicalKind = 11
	LogicalUUID      LogicalKind = 14
	LogicalVariant   LogicalKind = 16
)

// TimeUnit is what a time or timestamp counts.
type TimeUnit int

// The units, numbered as in the format.
const (
	Millis TimeUnit = iota + 1
	Micros
	Nanos
)

// Logical is a field's annotation, from either its logical type or its older converted type.
type Logical struct {
	Kind             LogicalKind
	Precision, Scale int      // LogicalDecimal
	Unit             TimeUnit // LogicalTimestamp and LogicalTime
	UTC              bool     // LogicalTimestamp
	Bits             int      // LogicalInteger
	Unsigned         bool     // LogicalInteger
}

const convertedMapKeyValue = 2

var convertedTypes = map[int]Logical{
	0:  {Kind: LogicalString},
	1:  {Kind: LogicalMap},
	3:  {Kind: LogicalList},
	5:  {Kind: LogicalDecimal},
	6:  {Kind: LogicalDate},
	7:  {Kind: LogicalTime, Unit: Millis},
	8:  {Kind: LogicalTime, Unit: Micros},
	9:  {Kind: LogicalTimestamp, Unit: Millis, UTC: true},
	10: {Kind: LogicalTimestamp, Unit: Micros, UTC: true},
	11: {Kind: LogicalInteger, Bits: 8, Unsigned: true},
	12: {Kind: LogicalInteger, Bits: 16, Unsigned: true},
	13: {Kind: LogicalInteger, Bits: 32, Unsigned: true},
	14: {Kind: LogicalInteger, Bits: 64, Unsigned: true},
	15: {Kind: LogicalInteger, Bits: 8},
	16: {Kind: LogicalInteger, Bits: 16},
	17: {Kind: LogicalInteger, Bits: 32},
	18: {Kind: LogicalInteger, Bits: 64},
}

// converted returns the equivalent legacy converted type, if there is one. The format assigns local timestamps the same
// converted type as UTC ones.
func (l Logical) converted() (int, bool) {
	l.Precision = 0
	l.Scale = 0
	l.UTC = l.Kind == LogicalTimestamp
	for code, logical := range convertedTypes {
		if logical == l {
			return code, true
		}
	}
	return 0, false
}

func decodeLogical(r *thrift.Reader) (l Logical) {
	for kind := range r.Fields {
		l.Kind = LogicalKind(kind)
		for id := range r.Fields {
			switch {
			case l.Kind == LogicalDecimal && id == 1:
				l.Scale = r.Count()
			case l.Kind == LogicalDecimal && id == 2:
				l.Precision = r.Count()
			case l.Kind == LogicalTimestamp && id == 1:
				l.UTC = r.Bool()
			case (l.Kind == LogicalTimestamp || l.Kind == LogicalTime) && id == 2:
				for unit := range r.Fields {
					l.Unit = TimeUnit(unit)
				}
			case l.Kind == LogicalInteger && id == 1:
				l.Bits = r.Count()
			case l.Kind == LogicalInteger && id == 2:
				l.Unsigned = !r.Bool()
			}
		}
	}
	return l
}

func (l Logical) encode(w *thrift.Writer) {
	w.Struct(int(l.Kind), func() {
		switch l.Kind {
		case LogicalDecimal:
			w.I32(1, l.Scale)
			w.I32(2, l.Precision)
		case LogicalTimestamp, LogicalTime:
			w.Bool(1, l.UTC)
			w.Struct(2, func() { w.Struct(int(l.Unit), nil) })
		case LogicalInteger:
			w.I8(1, l.Bits)
			w.Bool(2, !l.Unsigned)
		case LogicalVariant:
			w.I8(1, 1)
		}
	})
}

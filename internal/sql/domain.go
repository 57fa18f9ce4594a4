package sql

import (
	"github.com/laketune/laketune/internal/delta"
)

// A domain is a type in which two values can be compared. Literals and partition values both start as text.
type domain struct {
	name string
	kind delta.Kind
}

var (
	texts      = &domain{"string", delta.String}
	booleans   = &domain{"boolean", delta.Boolean}
	numbers    = &domain{"number", delta.Decimal}
	floats     = &domain{"number", delta.Double}
	dates      = &domain{"date", delta.Date}
	timestamps = &domain{"timestamp", delta.Timestamp}
)

func domainOf(kind delta.Kind) *domain {
	switch kind {
	case delta.Boolean:
		return booleans
	case delta.Byte, delta.Short, delta.Integer, delta.Long, delta.Decimal:
		return numbers
	case delta.Float, delta.Double:
		return floats
	case delta.Date:
		return dates
	case delta.Timestamp, delta.TimestampNTZ:
		return timestamps
	default:
		return texts
	}
}

// commonDomain returns the domain in which Spark compares values of a and b, or nil if there is none.
func commonDomain(a, b *domain) *domain {
	if a == nil && b == nil {
		return texts
	}
	for _, pair := range [][2]*domain{{a, b}, {b, a}} {
		narrow, wide := pair[0], pair[1]
		if wide != nil && (narrow == nil || narrow == wide || narrow == texts ||
			narrow == numbers && wide == floats || narrow == dates && wide == timestamps) {
			return wide
		}
	}
	return nil
}

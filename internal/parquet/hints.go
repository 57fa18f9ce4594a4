package parquet

// Hints describe the files that a writer's rows come from, so that the output can match their size and features. The
// results may change between calls to the writer. Column is called concurrently.
type Hints interface {
	// Column describes the sources of the schema's i-th column.
	Column(i int) ColumnHint
	// SortedBy returns an order that the rows may be in. A row group declares the leading keys by which it really is
	// sorted.
	SortedBy() []SortingColumn
	// KeyValues returns keys for the footer, beside those in the writer's options.
	KeyValues() map[string]string
}

// ColumnHint describes how a column was stored. The zero value asks for nothing.
type ColumnHint struct {
	// Encodings are those that the column's readers are known to handle. The writer uses them where they are smaller.
	Encodings Encodings
	// BytesPerRow is the column's allowance. Where it would take more, the writer spends time and memory to shrink it.
	BytesPerRow float64
	// Effort is the compression effort of the sources, and the most that the writer spends to stay within the
	// allowance.
	Effort Effort
	// FilterBytesPerRow, unless zero, asks for bloom filters, and limits their size.
	FilterBytesPerRow float64
}

type noHints struct{}

func (noHints) Column(int) ColumnHint        { return ColumnHint{} }
func (noHints) SortedBy() []SortingColumn    { return nil }
func (noHints) KeyValues() map[string]string { return nil }

// Encodings is a set of the encodings of a column's values.
type Encodings uint16

func setOf(members ...encoding) (set Encodings) {
	for _, how := range members {
		set |= 1 << how
	}
	return set
}

func (s Encodings) has(how encoding) bool { return s&(1<<how) != 0 }

var (
	dictionaryEncodings = setOf(encodingPlainDictionary, encodingDictionary)
	// optionalEncodings are those that the writer can use in place of PLAIN, for each physical type.
	optionalEncodings = [...]Encodings{
		Boolean:           setOf(encodingRLE),
		Int32:             setOf(encodingDelta, encodingByteStreamSplit),
		Int64:             setOf(encodingDelta, encodingByteStreamSplit),
		Float:             setOf(encodingByteStreamSplit),
		Double:            setOf(encodingByteStreamSplit),
		ByteArray:         setOf(encodingDeltaByteArray),
		FixedLenByteArray: setOf(encodingDeltaByteArray, encodingByteStreamSplit),
	}
)

// For returns those encodings of a stored type that its readers also handle in the type that it is converted to.
// Support for BYTE_STREAM_SPLIT and DELTA_BYTE_ARRAY varies with the type, so they do not carry over to another.
func (s Encodings) For(from, to PhysicalType) Encodings {
	if from == to {
		return s
	}
	return s & (dictionaryEncodings | setOf(encodingDelta))
}

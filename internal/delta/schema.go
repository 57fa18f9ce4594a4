package delta

import "regexp"

// Kind is a Delta data type, without its parameters.
type Kind uint8

// The kinds of type.
const (
	Unrecognized Kind = iota
	Boolean
	Byte
	Short
	Integer
	Long
	Float
	Double
	Decimal
	String
	Binary
	Date
	Timestamp
	TimestampNTZ
	Variant
	Void
	Struct
	Array
	Map
)

// Type is a Delta data type.
type Type struct {
	Kind             Kind
	Name             string  // as written in the schema
	Precision, Scale int     // Decimal
	Fields           []Field // Struct
	Key              *Type   // Map
	Element          *Type   // an Array's element or a Map's value
	ContainsNull     bool    // of Element
	// UserDefined marks the storage type of a Spark user-defined type, such as a vector. Neither column mapping nor
	// statistics look inside it.
	UserDefined bool
}

// Field is a column or a member of a struct.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	Metadata map[string]any

	// PhysicalName names the field in data files, statistics and partition values. Without column mapping it is Name.
	PhysicalName string
	// ID is the column mapping id, or nil where there is no column mapping.
	ID *int32
}

// nullLiteral matches the ways in which Spark writes a constant null, such as CAST(NULL AS DECIMAL(9,2)).
var nullLiteral = regexp.MustCompile(`(?i)^\s*(null|cast\(null as \w+(\([\d, ]+\))?\))\s*$`)

// HasExistenceDefault reports whether Spark reads anything but null from a file that lacks the field. It does so with
// or without the feature allowColumnDefaults.
func (f *Field) HasExistenceDefault() bool {
	expression, declared := f.Metadata["EXISTS_DEFAULT"].(string)
	return declared && !nullLiteral.MatchString(expression)
}

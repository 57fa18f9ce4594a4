package delta

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/laketune/laketune/internal/jsonscan"
)

// MappingMode is how fields of the schema are found in data files.
type MappingMode string

// The column mapping modes.
const (
	MappingNone MappingMode = "none"
	MappingName MappingMode = "name"
	MappingID   MappingMode = "id"
)

var kindsByName = map[string]Kind{
	"boolean": Boolean, "byte": Byte, "short": Short, "integer": Integer, "long": Long, "float": Float,
	"double": Double, "string": String, "binary": Binary, "date": Date, "timestamp": Timestamp,
	"timestamp_ntz": TimestampNTZ, "variant": Variant, "void": Void, "null": Void,
}

// ParseSchema parses a schemaString. An unknown type gets the kind Unrecognized.
func ParseSchema(schemaString string, mode MappingMode) (Type, error) {
	if schemaString == "" {
		return Type{}, errors.New("the table's metaData has no schemaString")
	}
	p := schemaParser{Scanner: jsonscan.New([]byte(schemaString)), mapped: mode == MappingName || mode == MappingID}
	schema := p.dataType()
	if p.err == nil && schema.Kind != Struct {
		p.err = errors.New("it is not a struct")
	}
	if err := cmp.Or(p.Err(), p.err); err != nil {
		return Type{}, fmt.Errorf("the table's schema is damaged: %w", err)
	}
	return schema, nil
}

type schemaParser struct {
	jsonscan.Scanner
	mapped bool
	err    error
}

func primitiveType(name string) Type {
	t := Type{Kind: kindsByName[name], Name: name}
	switch {
	case name == "decimal":
		t.Kind, t.Precision = Decimal, 10
	case strings.HasPrefix(name, "decimal("):
		_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale)
		if err == nil && t.Precision >= 1 && t.Precision <= maxDecimalSize && t.Scale >= 0 && t.Scale <= t.Precision {
			t.Kind = Decimal
		}
	case strings.HasPrefix(name, "varchar(") || strings.HasPrefix(name, "char("):
		t.Kind = String
	}
	return t
}

func (p *schemaParser) dataType() (t Type) {
	if p.Peek() == '"' {
		return primitiveType(string(p.Text()))
	}
	var stored *Type
	keys := 0
	for key := range p.Fields {
		keys++
		switch string(key) {
		case "type":
			t.Name = string(p.Text())
		case "fields":
			for range p.Elements {
				t.Fields = append(t.Fields, p.field())
			}
		case "keyType":
			t.Key = new(p.dataType())
		case "elementType", "valueType":
			t.Element = new(p.dataType())
		case "containsNull", "valueContainsNull":
			t.ContainsNull = p.Bool()
		case "sqlType":
			mapped := p.mapped
			p.mapped = false
			stored = new(p.dataType())
			stored.UserDefined = true
			p.mapped = mapped
		}
	}
	switch {
	case t.Name == "struct":
		t.Kind = Struct
	case t.Name == "array" && t.Element != nil:
		t.Kind = Array
	case t.Name == "map" && t.Key != nil && t.Element != nil:
		t.Kind = Map
	case t.Name == "udt" && stored != nil:
		return *stored
	case keys == 1:
		// The protocol's example of a variant inside an array writes it as {"type":"variant"}.
		return primitiveType(t.Name)
	}
	return t
}

func (p *schemaParser) field() (field Field) {
	for key := range p.Fields {
		switch string(key) {
		case "name":
			field.Name = string(p.Text())
		case "type":
			field.Type = p.dataType()
		case "nullable":
			field.Nullable = p.Bool()
		case "metadata":
			if text := p.Skip(); len(text) > len("{}") {
				var metadata map[string]any
				p.err = cmp.Or(p.err, json.Unmarshal(text, &metadata))
				field.Metadata = metadata
			}
		}
	}
	field.PhysicalName = field.Name
	if !p.mapped {
		return field
	}
	name, hasName := field.Metadata["delta.columnMapping.physicalName"].(string)
	id, hasID := field.Metadata["delta.columnMapping.id"].(float64)
	if !hasName || !hasID || math.Abs(id) > math.MaxInt32 {
		p.err = cmp.Or(p.err, fmt.Errorf("column mapping is on, but field %q has no physical name or id", field.Name))
	}
	field.PhysicalName, field.ID = name, new(int32(id))
	return field
}

// Field returns a struct's field with the given logical name, or nil. It ignores letter case, but prefers an exact
// match.
func (t *Type) Field(name string) *Field {
	var similar *Field
	for i := range t.Fields {
		if field := &t.Fields[i]; field.Name == name {
			return field
		} else if strings.EqualFold(field.Name, name) {
			similar = field
		}
	}
	return similar
}

// PhysicalField returns a struct's field with the given physical name, or nil.
func (t *Type) PhysicalField(name string) *Field {
	for i := range t.Fields {
		if t.Fields[i].PhysicalName == name {
			return &t.Fields[i]
		}
	}
	return nil
}

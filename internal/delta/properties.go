package delta

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Property returns a table property. As in Spark, the key's letter case matters.
func (m *Metadata) Property(key string) (string, bool) {
	value, found := m.Configuration[key]
	return value, found
}

// Enabled reports whether a property is "true".
func (m *Metadata) Enabled(key string) bool { return strings.EqualFold(m.Configuration[key], "true") }

// Disabled reports whether a property is "false".
func (m *Metadata) Disabled(key string) bool { return strings.EqualFold(m.Configuration[key], "false") }

func (m *Metadata) mappingProperty() MappingMode {
	return MappingMode(strings.ToLower(cmp.Or(m.Configuration["delta.columnMapping.mode"], string(MappingNone))))
}

// property returns a parsed table property, or fallback if it is unset. A value that does not parse is an error.
func property[T any](m *Metadata, key string, fallback T, parse func(string) (T, error)) (T, error) {
	text, found := m.Configuration[key]
	if !found {
		return fallback, nil
	}
	value, err := parse(text)
	if err != nil {
		err = fmt.Errorf("table property %s is %q: %w", key, text, err)
	}
	return value, err
}

// DeletedFileRetention returns how long removed files must be kept.
func (m *Metadata) DeletedFileRetention() (time.Duration, error) {
	return property(m, "delta.deletedFileRetentionDuration", 7*day, ParseInterval)
}

// LogRetention returns how long commits must be kept.
func (m *Metadata) LogRetention() (time.Duration, error) {
	return property(m, "delta.logRetentionDuration", 30*day, ParseInterval)
}

// CheckpointInterval returns the number of commits between checkpoints.
func (m *Metadata) CheckpointInterval() (int64, error) {
	return property(m, "delta.checkpointInterval", 10, integerFrom(1))
}

// CheckpointsProtectedBefore returns the version below which the log must be cleaned all at once or not at all.
func (m *Metadata) CheckpointsProtectedBefore() (int64, error) {
	return property(m, "delta.requireCheckpointProtectionBeforeVersion", 0, integerFrom(0))
}

// The properties that choose the forms in which a checkpoint holds statistics.
const (
	StatsAsJSONProperty   = "delta.checkpoint.writeStatsAsJson"
	StatsAsStructProperty = "delta.checkpoint.writeStatsAsStruct"
)

// IndexedColumns returns how many leading leaf columns have statistics. A negative number means all.
func (m *Metadata) IndexedColumns() (int64, error) {
	return property(m, "delta.dataSkippingNumIndexedCols", 32, integerFrom(-1))
}

// StringPrefixLength returns the number of characters kept in a string's bounds, or -1 if the property is unset.
func (m *Metadata) StringPrefixLength() (int64, error) {
	return property(m, "delta.dataSkippingStringPrefixLength", -1, integerFrom(0))
}

// StatsColumns returns the logical path of each column in delta.dataSkippingStatsColumns, or nil if it is not set.
func (m *Metadata) StatsColumns() ([][]string, error) {
	return property(m, "delta.dataSkippingStatsColumns", nil, ParseColumnList)
}

// The properties that configure Parquet writers.
const (
	CodecProperty         = "delta.parquet.compression.codec"
	FormatVersionProperty = "delta.parquet.format.version"
)

// ParquetCodec returns the name of the codec that the table asks for, in lower case, or "".
func (m *Metadata) ParquetCodec() (string, error) { return property(m, CodecProperty, "", ParseCodec) }

// ParquetFormatVersion returns the version of Parquet's data pages that the table asks for.
func (m *Metadata) ParquetFormatVersion() (string, error) {
	return property(m, FormatVersionProperty, "1.0.0", ParseFormatVersion)
}

// ParseCodec returns in lower case the name of a codec that the protocol lists.
func ParseCodec(text string) (string, error) {
	name := strings.ToLower(text)
	if _, known := codecsByName[name]; !known {
		return "", errors.New("expected one of " + strings.Join(slices.Sorted(maps.Keys(codecsByName)), ", "))
	}
	return name, nil
}

var formatVersion = regexp.MustCompile(`^(1\.0\.0|2\.\d{1,9}\.\d{1,9})$`)

// ParseFormatVersion returns its argument if the protocol allows that version of Parquet.
func ParseFormatVersion(text string) (string, error) {
	if !formatVersion.MatchString(text) {
		return "", errors.New("expected 1.0.0, or 2.12.0 or another version that starts with 2")
	}
	return text, nil
}

func integerFrom(lowest int64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil || number < lowest {
			return 0, fmt.Errorf("expected a whole number, at least %d", lowest)
		}
		return number, nil
	}
}

var intervalUnits = map[string]time.Duration{
	"week": 7 * day, "day": day, "hour": time.Hour, "minute": time.Minute, "second": time.Second,
	"millisecond": time.Millisecond, "microsecond": time.Microsecond,
}

// ParseInterval parses a duration as Spark does, such as "interval 7 days" or "1 day 12 hours". The result is capped at
// the longest time.Duration, about 292 years.
func ParseInterval(text string) (time.Duration, error) {
	invalid := errors.New(`expected an interval such as "interval 7 days", in weeks or a smaller unit`)
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, invalid
	}
	var total float64
	for ; len(words) > 0; words = words[2:] {
		unit := intervalUnits[strings.TrimSuffix(words[1], "s")]
		digits := "0123456789"
		if unit == time.Second {
			digits += "."
		}
		count, err := strconv.ParseFloat(words[0], 64)
		if err != nil || unit == 0 || strings.Trim(words[0], digits) != "" {
			return 0, invalid
		}
		total += count * float64(unit)
	}
	if total >= math.MaxInt64 {
		return math.MaxInt64, nil
	}
	return time.Duration(total), nil
}

var columnName = regexp.MustCompile("^\\s*(?:`((?:[^`]|``)+)`|([^`.,\\s]+))\\s*([.,]|$)")

// ParseColumnList parses a comma-separated list of dotted column paths. A name may be quoted in backquotes.
func ParseColumnList(text string) ([][]string, error) {
	columns := [][]string{}
	var names []string
	for more := strings.TrimSpace(text) != ""; more; {
		match := columnName.FindStringSubmatch(text)
		if match == nil {
			return nil, errors.New("expected column names separated by commas")
		}
		names = append(names, strings.ReplaceAll(match[1], "``", "`")+match[2])
		if match[3] != "." {
			columns = append(columns, names)
			names = nil
		}
		text, more = text[len(match[0]):], match[3] != ""
	}
	return columns, nil
}

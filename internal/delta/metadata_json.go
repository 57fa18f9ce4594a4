package delta

import (
	"bytes"
	"encoding/json"
	"slices"
)

// plainMetadata is Metadata without its JSON methods.
type plainMetadata Metadata

// metadataJSON is a metaData action as the log holds it, where a value in a map may be null.
type metadataJSON struct {
	plainMetadata
	Format struct {
		Provider string             `json:"provider"`
		Options  map[string]*string `json:"options"`
	} `json:"format"`
	Configuration map[string]*string `json:"configuration"`
}

// UnmarshalJSON reads a metaData action, and remembers which of its properties and options are null.
func (m *Metadata) UnmarshalJSON(text []byte) error {
	var stored metadataJSON
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*m = Metadata(stored.plainMetadata)
	m.Format.Provider = stored.Format.Provider
	m.Format.Options, m.nullOptions = splitNulls(stored.Format.Options)
	m.Configuration, m.nullProperties = splitNulls(stored.Configuration)
	return nil
}

// MarshalJSON writes a metaData action. A value that was read as null stays null, unless it has been changed.
func (m Metadata) MarshalJSON() ([]byte, error) {
	stored := metadataJSON{plainMetadata: plainMetadata(m), Configuration: restoreNulls(m.Configuration, m.nullProperties)}
	stored.Format.Provider = m.Format.Provider
	stored.Format.Options = restoreNulls(m.Format.Options, m.nullOptions)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(stored)
	return text.Bytes(), err
}

// splitNulls returns the values with an empty string for each null, and the sorted keys of the nulls.
func splitNulls(stored map[string]*string) (values map[string]string, nulls []string) {
	if stored == nil {
		return nil, nil
	}
	values = make(map[string]string, len(stored))
	for key, value := range stored {
		if value == nil {
			values[key] = ""
			nulls = append(nulls, key)
		} else {
			values[key] = *value
		}
	}
	slices.Sort(nulls)
	return values, nulls
}

func restoreNulls(values map[string]string, nulls []string) map[string]*string {
	stored := make(map[string]*string, len(values))
	for key, value := range values {
		stored[key] = &value
		if value == "" && slices.Contains(nulls, key) {
			stored[key] = nil
		}
	}
	return stored
}

package state

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"
)

// Time is a time with millisecond precision. Its zero value is stored and marshalled as null.
type Time struct{ time.Time }

// At returns moment as a Time: in UTC, truncated to the millisecond.
func At(moment time.Time) Time { return Time{moment.Truncate(time.Millisecond).UTC()} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	return t.UnixMilli(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(value any) error {
	var millis sql.NullInt64
	err := millis.Scan(value)
	*t = (Time{})
	if millis.Valid {
		*t = At(time.UnixMilli(millis.Int64))
	}
	return err
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return t.Time.MarshalJSON()
}

// asJSON stores the value behind a pointer as JSON in one column.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	encoded, err := json.Marshal(j.pointer)
	return string(encoded), err
}

func (j asJSON) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.pointer)
}

package jsonscan

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

func decode(s *Scanner) any {
	switch s.Peek() {
	case '{':
		members := map[string]any{}
		for name := range s.Members {
			members[string(name)] = decode(s)
		}
		return members
	case '[':
		elements := []any{}
		for range s.Elements {
			elements = append(elements, decode(s))
		}
		return elements
	case '"':
		return string(s.Text())
	case 't', 'f':
		return s.Bool()
	}
	if s.Null() {
		return nil
	}
	again := *s
	number := json.Number(s.Skip())
	if want, err := number.Int64(); (again.Int() != want && err == nil) || (err == nil) != (again.Err() == nil) {
		return "Int disagrees on " + number
	}
	return number
}

// The scanner also takes some text that is not JSON, such as raw control characters in a string.
func FuzzAgreesWithTheStandardLibrary(f *testing.F) {
	f.Add([]byte(`{"add":{"path":"a\u00e9\ud83d\ude00\\","size":-9223372036854775808,"stats":"{\"n\":1}","x":[1.5e3,true,null,{}]}}`))
	f.Add([]byte(`[[["\ud800", 123456789012345678901, false]]`))
	f.Add(bytes.Repeat([]byte(`[{"a":`), maxDepth))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, skipping := New(text), New(text)
		got, skipped := decode(&s), skipping.Skip()
		if (s.Err() == nil) != (skipping.Err() == nil) {
			t.Fatalf("decoding gives %v, and skipping %v", s.Err(), skipping.Err())
		}
		if !json.Valid(text) || !utf8.Valid(text) || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxDepth {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || s.Err() != nil || s.More() || !reflect.DeepEqual(got, want) ||
			!bytes.Equal(skipped, bytes.TrimSpace(text)) {
			t.Errorf("got %#v, %v; want %#v, %v", got, s.Err(), want, err)
		}
	})
}

package delta

import (
	"bytes"
	"strings"

	"github.com/laketune/laketune/internal/jsonscan"
)

const (
	maxArenaBlock = 64 << 10
	// maxCachedMaps bounds a cache on tables whose every file has its own tags.
	maxCachedMaps = 1 << 14
)

// arena allocates many small strings from a few large blocks.
type arena struct{ block strings.Builder }

func (a *arena) keep(text []byte) string {
	if size := a.block.Cap(); size-a.block.Len() < len(text) {
		a.block.Reset()
		a.block.Grow(max(len(text), min(2*size+1024, maxArenaBlock)))
	}
	start := a.block.Len()
	a.block.Write(text)
	return a.block.String()[start:]
}

// memo caches the parsed value of each JSON text. Consecutive files often have the same text.
type memo[T any] struct {
	lastText []byte
	last     T
	known    map[string]T
}

func (m *memo[T]) get(text []byte, parse func(*jsonscan.Scanner) T) (T, error) {
	if bytes.Equal(text, m.lastText) {
		return m.last, nil
	}
	value, found := m.known[string(text)]
	if !found {
		s := jsonscan.New(text)
		value = parse(&s)
		if s.Err() != nil {
			return value, s.Err()
		}
		if m.known == nil || len(m.known) >= maxCachedMaps {
			m.known = map[string]T{}
		}
		m.known[string(text)] = value
	}
	m.lastText = append(m.lastText[:0], text...)
	m.last = value
	return value, nil
}

type partition struct {
	values map[string]*string
	key    string
}

// mapCache lets files share their partition values and tags.
type mapCache struct {
	partitions memo[partition]
	tags       memo[map[string]string]
}

func (c *mapCache) setPartition(file *Add, text []byte) error {
	found, err := c.partitions.get(text, parsePartition)
	file.PartitionValues, file.partitionKey = found.values, found.key
	return err
}

func (c *mapCache) setTags(file *Add, text []byte) (err error) {
	file.Tags, err = c.tags.get(text, parseStringMap)
	return err
}

func parsePartition(s *jsonscan.Scanner) partition {
	values := map[string]*string{}
	for name := range s.Members {
		var value *string
		if !s.Null() {
			value = new(string(s.Loose()))
		}
		values[string(name)] = value
	}
	return partition{values, (&Add{PartitionValues: values}).PartitionKey()}
}

// parseStringMap returns the members of a JSON object as text, or nil if it is empty.
func parseStringMap(s *jsonscan.Scanner) map[string]string {
	var values map[string]string
	for name := range s.Fields {
		if values == nil {
			values = map[string]string{}
		}
		values[string(name)] = string(s.Loose())
	}
	return values
}

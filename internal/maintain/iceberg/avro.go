package iceberg

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

const (
	avroMagic     = "Obj\x01"
	syncBytes     = 16
	checksumBytes = 4
	// maxBlockBytes, maxDepth and maxValuesPerByte are far above what any manifest needs. They limit the cost of a
	// damaged one.
	maxBlockBytes    = 64 << 20
	maxDepth         = 32
	maxValuesPerByte = 64
)

var errDamaged = errors.New("it is not a whole Avro file")

// stringsOfField returns every string that an Avro container file holds in a field of some name, at any depth.
func stringsOfField(content []byte, field string) ([]string, error) {
	file := &avroReader{rest: content}
	if string(file.take(int64(len(avroMagic)))) != avroMagic {
		return nil, errDamaged
	}
	header := map[string][]byte{}
	file.blocks(func() {
		key := string(file.bytes())
		header[key] = file.bytes()
	})
	marker := file.take(syncBytes)
	var schema any
	if file.failed || json.Unmarshal(header["avro.schema"], &schema) != nil {
		return nil, errDamaged
	}
	records := &recordReader{field: field, types: map[string]any{}}
	records.declare(schema)
	for len(file.rest) > 0 {
		count, stored := file.long(), file.bytes()
		if !bytes.Equal(file.take(syncBytes), marker) {
			return nil, errDamaged
		}
		block, err := decompress(string(header["avro.codec"]), stored)
		if err != nil {
			return nil, err
		}
		records.rest = block
		records.valuesLeft = maxValuesPerByte * (len(block) + 1)
		for ; count > 0 && !records.failed; count-- {
			records.value(schema, false, 0)
		}
		if records.failed || len(records.rest) > 0 {
			return nil, errDamaged
		}
	}
	return records.found, nil
}

func decompress(codec string, stored []byte) ([]byte, error) {
	switch codec {
	case "", "null":
		return stored, nil
	case "deflate":
		return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), maxBlockBytes))
	case "snappy":
		stored = stored[:max(len(stored)-checksumBytes, 0)]
		size, err := snappy.DecodedLen(stored)
		if err != nil || size > maxBlockBytes {
			return nil, errDamaged
		}
		return snappy.Decode(nil, stored)
	case "zstandard":
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		return decoder.DecodeAll(stored, nil)
	}
	return nil, fmt.Errorf("its codec %q is unknown", codec)
}

// avroReader reads Avro's binary encoding. After a failure it returns only zeros.
type avroReader struct {
	rest   []byte
	failed bool
}

func (r *avroReader) fail() { r.rest, r.failed = nil, true }

func (r *avroReader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *avroReader) long() int64 {
	number, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *avroReader) bytes() []byte { return r.take(r.long()) }

// blocks calls item for each item of an array or a map.
func (r *avroReader) blocks(item func()) {
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 { // The block's size in bytes follows.
			count = -count
			r.long()
		}
		for ; count > 0 && !r.failed; count-- {
			item()
		}
	}
}

// recordReader walks values by their schema, which is parsed JSON, and collects the strings of one field.
type recordReader struct {
	avroReader
	field      string
	found      []string
	types      map[string]any // by name
	valuesLeft int
}

// declare records the named types of a schema, which its later parts may refer to.
func (r *recordReader) declare(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, part := range schema {
			r.declare(part)
		}
	case map[string]any:
		name, _ := schema["name"].(string)
		if kind, _ := schema["type"].(string); kind == "record" || kind == "fixed" || kind == "enum" {
			r.types[name] = schema
		}
		for _, part := range schema {
			r.declare(part)
		}
	}
}

func (r *recordReader) value(schema any, wanted bool, depth int) {
	r.valuesLeft--
	if r.failed || depth > maxDepth || r.valuesLeft < 0 {
		r.fail()
		return
	}
	switch schema := schema.(type) {
	case string:
		r.simpleValue(schema, wanted, depth)
	case map[string]any:
		r.complexValue(schema, wanted, depth+1)
	case []any:
		branch := r.long()
		if branch < 0 || branch >= int64(len(schema)) {
			r.fail()
			return
		}
		r.value(schema[branch], wanted, depth+1)
	default:
		r.fail()
	}
}

func (r *recordReader) simpleValue(kind string, wanted bool, depth int) {
	switch kind {
	case "null":
	case "boolean":
		r.take(1)
	case "int", "long", "enum":
		r.long()
	case "float":
		r.take(4)
	case "double":
		r.take(8)
	case "bytes", "string":
		text := r.bytes()
		if wanted {
			r.found = append(r.found, string(text))
		}
	default:
		r.value(r.types[kind], wanted, depth+1)
	}
}

func (r *recordReader) complexValue(schema map[string]any, wanted bool, depth int) {
	switch kind, _ := schema["type"].(string); kind {
	case "record":
		fields, _ := schema["fields"].([]any)
		for _, field := range fields {
			described, _ := field.(map[string]any)
			name, _ := described["name"].(string)
			r.value(described["type"], name == r.field, depth)
		}
	case "array":
		r.blocks(func() { r.value(schema["items"], false, depth) })
	case "map":
		r.blocks(func() {
			r.bytes()
			r.value(schema["values"], false, depth)
		})
	case "fixed":
		size, _ := schema["size"].(float64)
		r.take(int64(size))
	default:
		r.value(schema["type"], wanted, depth)
	}
}

package parquettest

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/laketune/laketune/internal/parquet"
	"github.com/laketune/laketune/internal/parquet/thrift"
)

// The encodings that forgeries use, numbered as in the format.
const (
	plain          = 0
	deltaByteArray = 7
	indexed        = 8
)

// forgedPage is a V1 data page or a dictionary page whose header need not match its body.
type forgedPage struct {
	dictionary              bool
	encoding, entries, size int
	body                    []byte
}

// forgery is a file of one column and one row group.
type forgery struct {
	path       []string
	repetition parquet.Repetition
	kind       parquet.PhysicalType
	codec      parquet.Codec
	rows       int64
	pages      []forgedPage
}

func (f forgery) bytes() []byte {
	w, entries := thrift.Writer{Data: []byte("PAR1")}, int64(0)
	for _, page := range f.pages {
		kind, id := 2, 7
		if !page.dictionary {
			kind, id, entries = 0, 5, entries+int64(page.entries)
		}
		w.Struct(thrift.Element, func() {
			w.I32(1, kind)
			w.I32(2, max(page.size, len(page.body)))
			w.I32(3, len(page.body))
			w.Struct(id, func() {
				for i, field := range []int{page.entries, page.encoding, 3, 3} {
					w.I32(i+1, field)
				}
			})
		})
		w.Data = append(w.Data, page.body...)
	}
	end := int64(len(w.Data))
	return withFooter(w.Data, func(w *thrift.Writer) {
		f.schema(w)
		w.List(4, thrift.Struct, 1)
		w.Struct(thrift.Element, func() {
			w.List(1, thrift.Struct, 1)
			w.Struct(thrift.Element, func() {
				w.I64(2, 0)
				w.Struct(3, func() {
					w.I32(1, int(f.kind))
					w.I32(4, int(f.codec))
					w.I64(5, max(entries, f.rows))
					w.I64(7, end-4)
					w.I64(9, 4)
				})
			})
			w.I64(3, f.rows)
		})
	})
}

func (f forgery) schema(w *thrift.Writer) {
	w.List(2, thrift.Struct, 1+len(f.path))
	for i, name := range append([]string{"schema"}, f.path...) {
		w.Struct(thrift.Element, func() {
			if i == len(f.path) {
				w.I32(1, int(f.kind))
				w.I32(3, int(f.repetition))
			}
			w.Bytes(4, []byte(name))
			if i < len(f.path) {
				w.I32(5, 1)
			}
		})
	}
}

func withFooter(data []byte, fields func(*thrift.Writer)) []byte {
	w := thrift.Writer{Data: data}
	w.Struct(thrift.Element, func() { fields(&w) })
	return append(binary.LittleEndian.AppendUint32(w.Data, uint32(len(w.Data)-len(data))), "PAR1"...)
}

// run returns one repeated run of the RLE hybrid encoding.
func run(count int, value ...byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), value...)
}

func prefixed(parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// steps returns the DELTA_BINARY_PACKED encoding of count numbers that start at first and rise by step.
func steps(count int, first, step int64) (data []byte) {
	for _, number := range []int{1 << 26, 1, count} {
		data = binary.AppendUvarint(data, uint64(number))
	}
	return append(binary.AppendVarint(binary.AppendVarint(data, first), step), 0)
}

func dictionaryOf(length int) forgedPage {
	return forgedPage{dictionary: true, entries: 1, body: prefixed(bytes.Repeat([]byte("x"), length))}
}

// Repetitive returns a valid file whose one string column has the same value, of the given length, in every row.
func Repetitive(rows, length int, path ...string) []byte {
	return forgery{path: path, kind: parquet.ByteArray, rows: int64(rows), pages: []forgedPage{
		dictionaryOf(length), {encoding: indexed, entries: rows, body: append([]byte{0}, run(rows)...)},
	}}.bytes()
}

// Bomb is a small file that would take gigabytes to read, or claims to. Its one column is named c.
type Bomb struct {
	Data []byte
	// IsList is set if the column is a repeated string.
	IsList bool
	// Cause is a substring of the error that reading the file must return.
	Cause string
}

// Bombs returns one bomb of each kind, by name.
func Bombs() map[string]Bomb {
	const (
		gigabyte, most = 1 << 30, 1 << 27
		memory         = "needs --memory"
	)
	text := func(codec parquet.Codec, rows int64, pages ...forgedPage) []byte {
		return forgery{[]string{"c"}, parquet.Required, parquet.ByteArray, codec, rows, pages}.bytes()
	}
	list := func(pages ...forgedPage) []byte {
		return forgery{[]string{"c"}, parquet.Repeated, parquet.ByteArray, parquet.Uncompressed, 1, pages}.bytes()
	}
	elements := func(count int, firstRep byte) forgedPage {
		return forgedPage{encoding: indexed, entries: count, body: slices.Concat(
			prefixed(run(1, firstRep), run(count-1, 1)), prefixed(run(count, 1)), []byte{0}, run(count))}
	}
	emptyStructs := func(fields func(w *thrift.Writer, empties func(id int))) []byte {
		return withFooter([]byte("PAR1"), func(w *thrift.Writer) {
			fields(w, func(id int) {
				w.List(id, thrift.Struct, 1<<20)
				w.Data = append(w.Data, make([]byte, 1<<20)...)
			})
		})
	}
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	zeros := bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), gigabyte>>20)
	sound := Repetitive(10, 1, "c")
	return map[string]Bomb{
		"zstd":             {Data: text(parquet.Zstd, 1, forgedPage{entries: 1, size: gigabyte, body: zeros}), Cause: memory},
		"zstd-understated": {Data: text(parquet.Zstd, 1, forgedPage{entries: 1, size: 1 << 20, body: zeros}), Cause: "does not decompress"},
		"zstd-dictionary":  {Data: text(parquet.Zstd, 1, forgedPage{dictionary: true, entries: 1, size: gigabyte, body: zeros}), Cause: memory},
		"page-size":        {Data: text(parquet.Snappy, 1, forgedPage{entries: 1, size: gigabyte, body: []byte{0}}), Cause: memory},
		"page-past-limit":  {Data: text(parquet.Snappy, 1, forgedPage{entries: 1, size: 2*gigabyte - 1}), Cause: "limit"},
		"index-run":        {Data: Repetitive(most, 100, "c"), Cause: memory},
		"level-run":        {Data: list(dictionaryOf(1), elements(most, 0)), IsList: true, Cause: memory},
		"long-row":         {Data: list(dictionaryOf(10_000), elements(50_000, 0)), IsList: true, Cause: memory},
		"row-past-limit":   {Data: list(dictionaryOf(100_000), elements(50_000, 0)), IsList: true, Cause: "a row passes the limit"},
		"row-over-pages": {
			Data:   list(append([]forgedPage{dictionaryOf(10_000), elements(1, 0)}, slices.Repeat([]forgedPage{elements(4000, 1)}, 20)...)...),
			IsList: true, Cause: memory,
		},
		"prefixes": {Cause: memory, Data: text(parquet.Uncompressed, 40_000, forgedPage{
			encoding: deltaByteArray, entries: 40_000, body: slices.Concat(steps(40_000, 0, 1), steps(40_000, 1, 0), make([]byte, 40_000)),
		})},
		"row-count":  {Data: text(parquet.Uncompressed, 1<<60, forgedPage{encoding: plain, entries: 1}), Cause: "claims more than"},
		"deep":       {Data: Repetitive(1, 1, strings.Split(strings.Repeat("c.", 100_000), ".")...), Cause: "nested more than"},
		"fields":     {Data: emptyStructs(func(_ *thrift.Writer, empties func(int)) { empties(2) }), Cause: "fields"},
		"row-groups": {Data: emptyStructs(func(_ *thrift.Writer, empties func(int)) { empties(4) }), Cause: "footer is damaged"},
		"chunks": {Cause: "footer is damaged", Data: emptyStructs(func(w *thrift.Writer, empties func(int)) {
			w.List(4, thrift.Struct, 1)
			w.Struct(thrift.Element, func() { empties(1) })
		})},
		"footer-length": {Data: slices.Concat(sound[:len(sound)-8], []byte("\xff\xff\xff\x7fPAR1")), Cause: "larger than the file"},
		"cut":           {Data: sound[:len(sound)/2], Cause: "cut short"},
	}
}

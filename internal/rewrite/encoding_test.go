package rewrite_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/laketune/laketune/internal/delta"
	. "github.com/laketune/laketune/internal/delta/deltatest"
	"github.com/laketune/laketune/internal/parquet"
	pt "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/rewrite"
	"github.com/laketune/laketune/internal/storage/storagetest"
)

var utf8Text = parquet.Node{Type: parquet.ByteArray, Logical: parquet.Logical{Kind: parquet.LogicalString}}

// addSeries adds a file of one column, c, that holds value(i) for count numbers from first on.
func (b *table) addSeries(node parquet.Node, first, count int, value func(i int) string, properties ...arrow.WriterProperty) {
	b.t.Helper()
	rows := make([]pt.Group, count)
	for i := range rows {
		rows[i] = pt.Group{"c": value(first + i)}
	}
	b.add(schemaOf(optional("c", node)), rows, pt.Style{Properties: properties})
}

func bytesIn(files []delta.Add) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

func pageView(i int) string {
	return fmt.Sprintf(`{"event":"page_view","user":%d,"agent":"Mozilla/5.0"}`, i)
}

func serialNumber(i int) string { return pt.Plain(int64(i)) }

func TestTheCodecFollowsTheInputsBytes(t *testing.T) {
	type files struct {
		codec       compress.Compression
		count, rows int
	}
	codecs := compress.Codecs
	for name, test := range map[string]struct {
		inputs []files
		want   parquet.Codec
		// extraReads is the most requests beyond one for each file.
		extraReads int64
	}{
		"the oldest is uncompressed":  {[]files{{codecs.Uncompressed, 3, 1}, {codecs.Zstd, 2, 2000}}, parquet.Zstd, 0},
		"the oldest is stronger":      {[]files{{codecs.Zstd, 1, 10}, {codecs.Snappy, 3, 2000}}, parquet.Snappy, 0},
		"a minority would grow":       {[]files{{codecs.Snappy, 3, 2000}, {codecs.Zstd, 2, 2000}}, parquet.Zstd, 0},
		"none is compressed":          {[]files{{codecs.Uncompressed, 2, 100}}, parquet.Snappy, 0},
		"the codec cannot be written": {[]files{{codecs.Brotli, 2, 100}}, parquet.Zstd, 0},
		"too many to open together":   {[]files{{codecs.Snappy, 5, 1}, {codecs.Gzip, 260, 20}}, parquet.Gzip, 8},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, Struct(Column("c", "string")))
			var adds []string
			for _, kind := range test.inputs {
				rows := make([]pt.Group, kind.rows)
				for i := range rows {
					rows[i] = pt.Group{"c": pageView(len(adds)*10_000 + i)}
				}
				data := pt.Write(t, schemaOf(optional("c", utf8Text)), rows, pt.Style{Properties: []arrow.WriterProperty{arrow.WithCompression(kind.codec)}})
				for range kind.count {
					path := fmt.Sprintf("f%03d.parquet", len(adds))
					b.Write(path, string(data))
					adds = append(adds, Add(path, fmt.Sprintf(`"size":%d`, len(data)), Stats(fmt.Sprintf(`{"numRecords":%d}`, kind.rows))))
				}
			}
			b.WriteCommit(1, adds...)
			var reads atomic.Int64
			store := &storagetest.Faulty{Store: b.Store, Before: func(method, name string) {
				if (method == "Read" || method == "Open") && strings.HasSuffix(name, ".parquet") && !isNewDataFile(name) {
					reads.Add(1)
				}
			}}
			result, err := b.rewriteVia(store, rewrite.Options{})
			Must(t, err)
			Equal(t, "codec", b.footer(&result.Added[0]).RowGroups[0].Chunks[0].Codec, test.want)
			if extra := reads.Load() - int64(len(adds)); extra > test.extraReads {
				t.Errorf("choosing the codec took %d requests", extra)
			}
		})
	}
}

func TestTightlyPackedInputsDoNotGrow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	encoded := func(int) string {
		return base64.StdEncoding.EncodeToString([]byte(pt.Plain(random.Int64()) + pt.Plain(random.Int64()) + pt.Plain(random.Int64())))
	}
	blob := func(i int) (text string) {
		for range 20 {
			text += encoded(i)
		}
		return text
	}
	blobs := make([]string, 3000)
	for i := range blobs {
		blobs[i] = blob(i)
	}
	sentence := func(int) (text string) {
		for range 8 {
			text += fmt.Sprint("word", random.IntN(1+random.IntN(60))*7919, " ")
		}
		return text
	}
	snappy, zstd := arrow.WithCompression(compress.Codecs.Snappy), arrow.WithCompression(compress.Codecs.Zstd)
	for name, test := range map[string]struct {
		kind       string
		rows       int
		value      func(i int) string
		properties []arrow.WriterProperty
	}{
		"distinct values without a dictionary": {"long", 5000, serialNumber, []arrow.WriterProperty{snappy}},
		"delta-encoded ids":                    {"long", 50_000, serialNumber, []arrow.WriterProperty{snappy, arrow.WithEncoding(arrow.Encodings.DeltaBinaryPacked)}},
		"text without repeats":                 {"string", 200, blob, []arrow.WriterProperty{zstd, arrow.WithCompressionLevel(9)}},
		"a high level":                         {"string", 600, sentence, []arrow.WriterProperty{zstd, arrow.WithCompressionLevel(19)}},
		"dictionaries that pass the limit together": {"string", 5000, func(i int) string { return blobs[i/5000*750+random.IntN(750)] },
			[]arrow.WriterProperty{snappy, arrow.WithDictionaryDefault(true)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, Legacy, Struct(Column("c", test.kind)))
			node := map[string]parquet.Node{"long": long, "string": utf8Text}[test.kind]
			for file := range 4 {
				b.addSeries(node, file*test.rows, test.rows, test.value, test.properties...)
			}
			result := b.rewrite()
			if before, after := bytesIn(result.Removed), bytesIn(result.Added); len(result.Removed) != 4 || after > before+before/10 {
				t.Errorf("%d files of %d bytes became %d", len(result.Removed), before, after)
			}
		})
	}
}

func TestASortKeepsTheInputsDeltaEncoding(t *testing.T) {
	b := newTable(t, Legacy, Struct(Column("c", "long")))
	for _, first := range []int{20_000, 0} {
		b.addSeries(long, first, 20_000, serialNumber, arrow.WithEncoding(arrow.Encodings.DeltaBinaryPacked))
	}
	before := b.rows()
	result, err := b.rewriteVia(b.Store, rewrite.Options{Rules: b.sortingBy([]string{"c"})})
	Must(t, err)
	Equal(t, "rows", b.rows(), before)
	if size := bytesIn(result.Added); size > 20_000 {
		t.Errorf("40,000 ids take %d bytes", size)
	}
}

package snappy

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	library "github.com/klauspost/compress/snappy"

	"github.com/laketune/laketune/internal/benchtest"
)

// pageRows is the most rows that Spark puts in a page.
const pageRows = 20_000

type longColumn struct {
	name   string
	values []uint64
}

func longColumns() []longColumn {
	return []longColumn{
		{"amounts", benchtest.Amounts(pageRows)},
		{"keys", benchtest.OrderKeys(pageRows)},
		{"timestamps", benchtest.Timestamps(pageRows)},
	}
}

// forEachPage runs a benchmark on the PLAIN values of one page of each kind of column.
func forEachPage(b *testing.B, rows int, run func(b *testing.B, plain []byte)) {
	for _, column := range longColumns() {
		b.Run(column.name, func(b *testing.B) { run(b, benchtest.PlainLongs(column.values[:rows])) })
	}
	b.Run("comments", func(b *testing.B) { run(b, benchtest.PlainStrings(benchtest.Comments(rows))) })
	b.Run("urls", func(b *testing.B) { run(b, benchtest.PlainStrings(benchtest.URLs(rows))) })
}

func mustDecodeTo(b *testing.B, stream, want []byte) {
	got, err := library.DecodeStrict(nil, stream)
	if err != nil || !bytes.Equal(got, want) {
		b.Fatalf("the stream does not decode to the expected bytes (error: %v)", err)
	}
}

// The s2 decoder is the library's fastest, but only its strict decoder rejects all damaged Snappy.
func BenchmarkVersusDecode(b *testing.B) {
	forEachPage(b, pageRows, func(b *testing.B, plain []byte) {
		stream := s2.EncodeSnappy(nil, plain)
		decoded := make([]byte, len(plain))
		with := func(decode func(dst, src []byte) ([]byte, error)) func() {
			return func() {
				_, err := decode(decoded, stream)
				benchtest.Must(b, err)
			}
		}
		benchtest.Compare(b, func() { benchtest.Must(b, Decode(decoded, stream)) },
			benchtest.Variant{Name: "s2", Run: with(s2.Decode)},
			benchtest.Variant{Name: "strict", Run: with(library.DecodeStrict)})
	})
}

// One operation is a whole trial interval, so the cost of the trials is included.
func BenchmarkVersusEncodeLongs(b *testing.B) {
	for _, column := range longColumns() {
		b.Run(column.name, func(b *testing.B) {
			plain := benchtest.PlainLongs(column.values)
			var encoder LongsEncoder
			var own, other []byte
			benchtest.Compare(b, func() {
				for range trialInterval {
					own = encoder.Encode(own, nil, plain, column.values)
				}
			}, benchtest.Variant{Name: "s2", Run: func() {
				for range trialInterval {
					other = s2.EncodeSnappy(other[:cap(other)], plain)
				}
			}})
			mustDecodeTo(b, own, plain)
			b.ReportMetric(float64(len(own))/float64(len(other)), "own-bytes/s2-bytes")
		})
	}
}

// One operation decodes ten small pages, drops their levels, and joins their values into one compressed page.
func BenchmarkVersusSplice(b *testing.B) {
	const pages = 10
	levels := []byte{3, 0, 0, 0, 0xa0, 0x1f, 1} // a length, then one run of 2,000 non-null values
	forEachPage(b, pageRows, func(b *testing.B, plain []byte) {
		var streams [][]byte
		for values := range slices.Chunk(plain, len(plain)/pages+1) {
			streams = append(streams, s2.EncodeSnappy(nil, slices.Concat(levels, values)))
		}
		decoded := make([]byte, len(levels)+len(plain))
		var splicer Splicer
		var tail Tail
		var own, joined, other []byte
		benchtest.Compare(b, func() {
			for _, stream := range streams {
				size, err := s2.DecodedLen(stream)
				benchtest.Must(b, err)
				benchtest.Must(b, DecodeTail(decoded[:size], stream, 1, &tail))
				if tail.Size == 0 {
					b.Skip("this build does not splice")
				}
				splicer.Add(&tail, stream, decoded)
			}
			own = splicer.Encode(own, levels, nil)
		}, benchtest.Variant{Name: "s2", Run: func() {
			joined = append(joined[:0], levels...)
			for _, stream := range streams {
				page, err := s2.Decode(decoded, stream)
				benchtest.Must(b, err)
				joined = append(joined, page[len(levels):]...)
			}
			other = s2.EncodeSnappy(other[:cap(other)], joined)
		}})
		mustDecodeTo(b, own, joined)
		b.ReportMetric(float64(len(own))/float64(len(other)), "own-bytes/s2-bytes")
	})
}

// One operation decodes a page of strings, deletes some rows, and compresses the rest. The "recompress" variant keeps
// this package's decoder, so it shows the gain from editing alone.
func BenchmarkVersusEdit(b *testing.B) {
	for _, every := range []int{1000, 100, 20} {
		b.Run(fmt.Sprintf("comments/1-in-%d", every), func(b *testing.B) { benchmarkEdit(b, benchtest.Comments(pageRows), every) })
		b.Run(fmt.Sprintf("urls/1-in-%d", every), func(b *testing.B) { benchmarkEdit(b, benchtest.URLs(pageRows), every) })
	}
}

func benchmarkEdit(b *testing.B, values []string, deleteEvery int) {
	var edits []Edit
	size := 0
	for row, value := range values {
		end := size + 4 + len(value)
		if row%deleteEvery == deleteEvery/2 {
			edits = append(edits, Edit{From: size, To: end})
		}
		size = end
	}
	stream := s2.EncodeSnappy(nil, benchtest.PlainStrings(values))
	decoded := make([]byte, size)
	var splicer Splicer
	var own, kept, other []byte
	// Every variant needs the remaining values, for statistics and verification.
	deleteRows := func() {
		kept = kept[:0]
		start := 0
		for _, edit := range edits {
			kept = append(kept, decoded[start:edit.From]...)
			start = edit.To
		}
		kept = append(kept, decoded[start:]...)
	}
	benchtest.Compare(b, func() {
		benchtest.Must(b, Decode(decoded, stream))
		deleteRows()
		splicer.AddEdited(stream, decoded, edits)
		own = splicer.Encode(own, nil, nil)
	}, benchtest.Variant{Name: "recompress", Run: func() {
		benchtest.Must(b, Decode(decoded, stream))
		deleteRows()
		other = s2.EncodeSnappy(other[:cap(other)], kept)
	}}, benchtest.Variant{Name: "s2", Run: func() {
		_, err := s2.Decode(decoded, stream)
		benchtest.Must(b, err)
		deleteRows()
		other = s2.EncodeSnappy(other[:cap(other)], kept)
	}})
	mustDecodeTo(b, own, kept)
	b.ReportMetric(float64(len(own))/float64(len(other)), "own-bytes/s2-bytes")
}

package parquettest

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
)

// Noise returns text of the given even length that compresses to no less than half.
func Noise(random *rand.Rand, length int) string {
	data := make([]byte, length/2)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return hex.EncodeToString(data)
}

// Dense returns rows of a text column, and a style that stores them in a few kilobytes: they share a long prefix and
// are all in one page. A writer whose budget allows only small pages needs many times as much space.
func Dense(random *rand.Rand, column string, count int) ([]Group, Style) {
	start, rows := Noise(random, 8<<10), make([]Group, count)
	for i := range rows {
		rows[i] = Group{column: fmt.Sprint(start, i)}
	}
	return rows, Style{Properties: []arrow.WriterProperty{
		arrow.WithCompression(compress.Codecs.Zstd), arrow.WithDictionaryDefault(false), arrow.WithStats(false),
		arrow.WithDataPageVersion(arrow.DataPageV2), arrow.WithDataPageSize(1 << 30),
	}}
}

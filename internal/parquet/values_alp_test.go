package parquet_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"

	"github.com/laketune/laketune/internal/parquet"
	. "github.com/laketune/laketune/internal/parquet/parquettest"
	"github.com/laketune/laketune/internal/refusal"
)

func inALP(vectorSize int) []arrow.WriterProperty {
	return []arrow.WriterProperty{arrow.WithALPEncoding(true), arrow.WithEncoding(arrow.Encodings.ALP), arrow.WithALPVectorSize(vectorSize)}
}

func TestReadsTheALPThatArrowWrites(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, random *rand.Rand) {
		scale, digits := math.Pow10(random.IntN(12)), Pick[int64](random, 1, 1000, 1e7, 1e15)
		doubles := sequence(1+random.IntN(2500), func(int) float64 {
			if random.IntN(50) == 0 {
				return Pick(random, math.NaN(), math.Inf(-1), math.Copysign(0, -1), math.Pi, 1e300)
			}
			return float64(random.Int64N(digits)-digits/2) / scale
		})
		properties := inALP(Pick(random, 8, 1024))
		data, want := oneColumn(t, parquet.Node{Type: parquet.Double}, doubles, properties...)
		if got := valueEncodings(t, data); !slices.Equal(got, []arrow.Encoding{arrow.Encodings.ALP}) {
			t.Fatalf("the pages are %v", got)
		}
		readsAs(t, data, want)
		floats := sequence(len(doubles), func(i int) float32 { return float32(doubles[i]) })
		data, want = oneColumn(t, parquet.Node{Type: parquet.Float}, floats, properties...)
		readsAs(t, data, want)
	})
}

func TestDamagedALPIsAnErrorAndAnUnknownVariantARefusal(t *testing.T) {
	data, _ := oneColumn(t, parquet.Node{Type: parquet.Double}, []float64{1.5, math.Pi, 2.25, 3, 4, 5, 6, 7, 8.5}, inALP(8)...)
	header := bytes.Index(data, []byte{0, 0, 3, 9, 0, 0, 0})
	chunk := firstChunk(t, data)
	for at := header; at < int(chunk.Offset+chunk.Size); at++ {
		damaged := slices.Clone(data)
		damaged[at] = 0xff
		file, err := parquet.OpenBytes(damaged, nil)
		must(t, err)
		_, err = readAll(file)
		switch field := at - header; {
		case field < 2 && !refusal.Is(err), field >= 2 && field < 15 && err == nil, field >= 2 && err != nil && !errors.Is(err, parquet.ErrCorrupt):
			t.Errorf("with byte %d changed, reading gave %v", field, err)
		}
	}
}

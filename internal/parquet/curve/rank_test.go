package curve

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/laketune/laketune/internal/parquet"
)

func TestRanksFollowTheValuesHoweverThePagesHoldThem(t *testing.T) {
	schema, err := parquet.NewSchema(&parquet.Node{Name: "n", Repetition: parquet.Optional, Type: parquet.Int64})
	if err != nil {
		t.Fatal(err)
	}
	const width, distinct = 8, 1000
	column, random := schema.Columns[0], rand.New(rand.NewPCG(1, 1))
	plain := func(number int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(number-distinct/2)) }
	var all parquet.Page
	all.Reset(column)
	for number := range distinct {
		all.Add(column, 0, column.MaxDef, plain(number))
	}
	sampler := NewSampler(column, 1<<20)
	sampler.Add(&all)
	ranker, dictionary := sampler.Ranker(width), &parquet.Dictionary{Values: all.Values}
	dictionary.Renew()

	for round := range 200 {
		var page parquet.Page
		page.Reset(column)
		numbers := make([]int, round%(3*searchesAtOnce)+1)
		for i := range numbers {
			if numbers[i] = random.IntN(distinct); numbers[i]%7 == 0 {
				numbers[i] = 0 // A null ranks with the least.
				page.Add(column, 0, 0, nil)
			} else {
				page.Add(column, 0, column.MaxDef, plain(numbers[i]))
				page.Indices = append(page.Indices, uint32(numbers[i]))
			}
		}
		if random.IntN(2) == 0 {
			page.Dictionary = dictionary
		}
		ranks := make([]uint16, len(numbers))
		ranker.Ranks(ranks, &page)
		for i, number := range numbers {
			if off := int(ranks[i]) - number<<width/distinct; off < -1 || off > 1 {
				t.Fatalf("round %d: %d of %d has rank %d of %d", round, number, distinct, ranks[i], 1<<width)
			}
		}
	}
}
